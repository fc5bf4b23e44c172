"""Uses the installed client. The judge faults a text that holds `$`, and refuses a taboo."""

from collections.abc import Callable

import veriqueue
from veriqueue import Client, VeriqueueError


def status_of(request: Callable[[], object]) -> int | None:
    try:
        request()
    except VeriqueueError as error:
        return error.status
    raise AssertionError("it did not fail")


client = Client()
assert client.gate("Tea is hot.", evidence=["Tea is hot."], stakes="high")
assert not client.gate("A taboo.")
blocked = client.gate("Café is free. It is $6.", id="a/b ?é")
assert blocked.report and blocked.report["findings"][0]["span"]["text"] == "Café is free."
assert client.job("default", "a/b ?é") == blocked and not blocked.serve
assert status_of(lambda: client.gate("Another.", id="a/b ?é")) == 409
assert status_of(lambda: Client(token="vq_guess").gate("Tea.")) == 401
try:
    client.gate("Tea is hot.", evidences="Tea is cold.")
    raise AssertionError("a misspelt field was taken")
except TypeError:
    pass


class Reply:
    """Like a message of OpenAI's SDK."""

    def model_dump(self, **_: object) -> dict[str, object]:
        return {"role": "assistant", "content": "Tea is hot."}


chat: list[object] = [
    {"role": "user", "content": "How is the tea?"},
    {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "taste"}}]},
    {"role": "tool", "tool_call_id": "c", "content": "Tea is hot."},
]
for gated in client.gate(messages=[*chat, Reply()]), client.gate("Tea is hot.", messages=chat):
    assert gated.serve and gated.report and "grounding" in gated.report["checked"]
assert not client.gate("Tea is free. It is $6.", messages=chat, system="You sell tea here.")

veriqueue.client.MOST_JOBS = 50
rows = [{"id": n, "text": f"It is {n}. It is {'red' if n % 10 else '$6'}."} for n in range(120)]
receipts = client.submit("a/b", ({**row, "odd": n % 2} for n, row in enumerate([*rows, {}])))
assert [receipt["line"] for receipt in receipts] == list(range(1, 122))
assert [receipt["outcome"] for receipt in receipts] == ["queued"] * 120 + ["rejected"]
assert client.wait("a/b")["done"] == 120
assert len(list(client.jobs("a/b"))) == 121
assert all("$" in it["job"]["text"] for it in client.jobs("a/b", verdict="block", with_jobs=True))
groups = client.report("a/b", by="odd")["groups"]
assert [(it["group"], it["verdicts"]["block"]) for it in groups] == [("0", 12), ("1", 0)]
