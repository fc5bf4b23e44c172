"""Gating one text, submitting many, and reading what came of them."""

import dataclasses
import datetime
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from .http import Server, VeriqueueError
from .shapes import BatchStatus, Receipt, Report, Result, Summary

# Well inside the server's limits for one request.
MOST_JOBS = 2000
MOST_BYTES = 8 << 20

JOB_FIELDS = {
    "id",
    "batch",
    "question",
    "checks",
    "stakes",
    "profile",
    "expires_at",
    "owner",
    "content_type",
    "generation_id",
    "metadata",
}


class Client:
    """The address and the token default to `VERIQUEUE_URL` and `VERIQUEUE_TOKEN`."""

    def __init__(
        self, url: str | None = None, token: str | None = None, timeout: float = 120
    ) -> None:
        url = url or os.environ.get("VERIQUEUE_URL", "http://127.0.0.1:8780")
        self._server = Server(url, token or os.environ.get("VERIQUEUE_TOKEN", ""))
        self._timeout = timeout

    def gate(
        self,
        text: str | None = None,
        *,
        messages: Sequence[object] | None = None,
        tools: Sequence[object] | None = None,
        system: object = None,
        evidence: str | Sequence[object] | None = None,
        history: Sequence[Mapping[str, object]] | None = None,
        wait: float = 30,
        **fields: object,
    ) -> Result:
        """Checks one answer. If it has no verdict within `wait` seconds, `serve` is false.

        `messages` is the conversation as the model saw it, with its calls and their results. The
        answer is `text` if that is given, and else the end of `messages`.
        """
        if text is None and messages is None:
            raise TypeError("give the `text` to check, or `messages` that end in it")
        # The server would keep a misspelt `evidence` as a column, and pass the text without it.
        if unknown := fields.keys() - JOB_FIELDS:
            raise TypeError(f"a job has no field {min(unknown)!r}; put your own in `metadata`")
        job = {"text": text, "evidence": evidence, "history": history, **fields}
        job |= {"messages": messages, "tools": tools, "system": system}
        body = _line({name: value for name, value in job.items() if value is not None})
        return _result(self._server.ask("jobs", timeout=wait + 10, query={"wait": wait}, body=body))

    def submit(
        self, batch: str, jobs: Iterable[Mapping[str, object]], *, seal: bool = True
    ) -> list[Receipt]:
        """Queues any number of jobs. After an error, submit them all again: none runs twice."""
        receipts: list[Receipt] = []
        for lines, is_last in _requests(jobs):
            query = {"seal": json.dumps(seal and is_last)}
            answer = self._server.ask(
                "batches", batch, "jobs", timeout=self._timeout, query=query, body=b"".join(lines)
            )
            receipts += [line | {"line": len(receipts) + line["line"]} for line in answer["lines"]]
        return receipts

    def status(self, batch: str) -> BatchStatus:
        status: BatchStatus = self._get("batches", batch)
        return status

    def wait(self, batch: str, *, timeout: float | None = None) -> BatchStatus:
        """Returns once every job has ended, or the batch is paused."""
        started = time.monotonic()
        while True:
            status = self.status(batch)
            if (
                status["phase"] == "paused"
                or not status["queued"] + status["running"] + status["retrying"]
            ):
                return status
            if timeout is not None and time.monotonic() - started > timeout:
                raise VeriqueueError(f"the batch {batch!r} had not ended after {timeout} seconds")
            time.sleep(0.5)

    def job(self, batch: str, id: str) -> Result:
        """One job as it stands now, with any reviewer's decision."""
        return _result(self._get("batches", batch, "jobs", id))

    def jobs(
        self, batch: str, *, verdict: str | Sequence[str] = (), with_jobs: bool = False
    ) -> Iterator[Report]:
        """The reports of the finished jobs, by id."""
        verdicts = (verdict if isinstance(verdict, str) else ",".join(verdict)) or None
        after: str | None = ""
        while after is not None:
            page = self._get(
                "batches",
                batch,
                "jobs",
                verdict=verdicts,
                with_jobs=json.dumps(with_jobs),
                after=after,
            )
            yield from page["items"]
            after = page["next"]

    def report(
        self, batch: str, *, by: str | None = None, compare: str | None = None, worst: int = 5
    ) -> Summary:
        """What the batch showed, as `veriqueue report` gives it."""
        summary: Summary = self._get(
            "batches", batch, "report", by=by, compare=compare, worst=worst
        )
        return summary

    def _get(self, *path: str, **query: object) -> Any:
        return self._server.ask(*path, timeout=self._timeout, query=query)


def _line(job: Mapping[str, object]) -> bytes:
    return json.dumps(dict(job), allow_nan=False, default=_dump).encode() + b"\n"


def _dump(value: Any) -> Any:
    """The model libraries' messages are Pydantic objects or dataclasses."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, datetime.date):
        return value.isoformat()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def _requests(jobs: Iterable[Mapping[str, object]]) -> Iterator[tuple[list[bytes], bool]]:
    lines: list[bytes] = []
    size = 0
    for line in map(_line, jobs):
        if lines and (len(lines) == MOST_JOBS or size + len(line) > MOST_BYTES):
            yield lines, False
            lines, size = [], 0
        lines.append(line)
        size += len(line)
    if lines:
        yield lines, True


def _result(answer: Any) -> Result:
    report = answer if "verdict" in answer else None
    return Result(answer["batch"], answer["id"], answer["state"], answer["serve"] is True, report)
