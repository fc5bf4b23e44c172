"""A batch's page at a million jobs, alone and 24 at once. SQL makes the rows from a real report."""

import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import psycopg
import urllib3
from rig import Figures, Rig, free_port, fresh_rig, wait_until

VIEWERS = 24
FINDING = {
    "check": "contradiction",
    "kind": "LOGICAL_ERROR",
    "severity": "critical",
    "explanation": "The two sentences cannot both hold.",
    "span": {"start": 0, "end": 4, "text": "Case"},
}

# The jobs span 30 days and 8 areas, and one in eleven is blocked.
ROWS = """
    WITH added AS (
        INSERT INTO jobs (batch, id, content_sha256, valid, priority, reader_version, body)
        SELECT batch, 'copy-' || n, content_sha256, valid, priority, reader_version, '{"text":"Case"}'
        FROM jobs, generate_series(1, %(count)s) AS n RETURNING job, batch, id, job %% 11 = 0 AS bad
    )
    INSERT INTO reports (job, batch, revision, state, verdict, event, ended_at, checked, found, report)
    SELECT job, batch, 1, 'done', CASE WHEN bad THEN 'block' ELSE 'pass' END, 0,
           now() - interval '30 days' * (1 - job::float8 / %(count)s), '{contradiction}', '{}',
           replace(replace(CASE WHEN bad THEN %(blocked)s ELSE %(passed)s END, 'THE-ID', id),
                   'THE-AREA', 'area-' || job %% 8)::json
    FROM added"""


def fill(rig: Rig, database: psycopg.Connection, count: int) -> None:
    rig.judge()
    rig.worker(8)
    rig.veriqueue("submit", rig.corpus(1), "--batch", "large", "--wait")
    [(report,)] = database.execute("SELECT report FROM reports")
    passed = report | {"id": "THE-ID", "fields": {"area": "THE-AREA"}}
    blocked = passed | {"verdict": "block", "serve": False, "findings": [FINDING]}
    values = {"count": count - 1, "passed": json.dumps(passed), "blocked": json.dumps(blocked)}
    database.execute(ROWS, values)
    database.execute("ANALYZE")


class Server:
    def __init__(self, rig: Rig) -> None:
        self.address = f"127.0.0.1:{free_port()}"
        rig.start("veriqueue", "serve", "--listen", self.address)
        self.http = urllib3.PoolManager(maxsize=VIEWERS + 1)
        token = rig.veriqueue("token", "create", "--role", "operate").strip()
        signed_in = self.http.request(
            "POST",
            f"http://{self.address}/sign-in",
            body=f"token={token}",
            retries=urllib3.Retry(connect=8, backoff_factor=0.1, redirect=False),
            redirect=False,
        )
        cookie = signed_in.headers["set-cookie"].split(";")[0]
        self.headers = {"cookie": cookie, "authorization": f"Bearer {token}"}

    def seconds(self, method: str, path: str, body: str | None = None) -> float:
        started = time.monotonic()
        url = f"http://{self.address}{path}"
        answer = self.http.request(method, url, body=body, headers=self.headers)
        assert answer.status < 300, answer.data
        return round(time.monotonic() - started, 3)

    def view(self, options: str = "") -> float:
        return self.seconds("GET", f"/batch?batch=large{options}")

    def submit(self) -> float:
        return self.seconds("POST", "/v1/jobs", json.dumps({"text": f"At {time.time_ns()}."}))


def crowded(server: Server) -> Figures:
    """Submits one job after another for as long as the pages take."""
    with ThreadPoolExecutor(VIEWERS) as viewers:
        views = [viewers.submit(server.view) for _ in range(VIEWERS)]
        submits = [server.submit()]
        while not all(view.done() for view in views):
            submits.append(server.submit())
    return {"slowest_page": max(view.result() for view in views), "slowest_submit": max(submits)}


def batch_page(count: int = 1_000_000) -> Iterator[Figures]:
    with fresh_rig() as rig, psycopg.connect(rig.env["DATABASE_URL"], autocommit=True) as database:
        fill(rig, database, count)
        started = time.monotonic()
        server = Server(rig)
        stale = "SELECT FROM stale_summaries LIMIT 1"
        wait_until(lambda: not database.execute(stale).rowcount, interval=1)
        yield {"jobs": count, "seconds_to_sum_once": round(time.monotonic() - started)}

        for options in ["", "&by=area", "&by=day"]:
            yield {"page": options, "seconds": median(server.view(options) for _ in range(5))}
        yield {"submit_alone": median(server.submit() for _ in range(20)), **crowded(server)}
        # A decision changes a report, so the next view must sum that report's part again.
        server.seconds("POST", "/v1/batches/large/jobs/copy-1/reject")
        yield {"page": "after a decision", "seconds": server.view()}
        server.seconds("POST", "/v1/batches/large/jobs/copy-2/reject")
        yield {"page": "after a decision", **crowded(server)}
