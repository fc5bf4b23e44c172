"""A million jobs against a hundred thousand. The judge refuses one in a hundred."""

import time
from collections.abc import Iterator

import psycopg
from rig import DOWNSTREAM, Figures, Rig, fresh_rig, peak_mib
from speed import CONCURRENCY


def timed(rig: Rig, *arguments: str) -> Figures:
    started, process, peak = time.monotonic(), rig.start("veriqueue", *arguments), 0
    while process.poll() is None:
        peak = max(peak, peak_mib(process))
        time.sleep(0.01)
    assert process.returncode == 0
    return {"seconds": round(time.monotonic() - started, 2), "mib": peak}


def run(count: int) -> Figures:
    with fresh_rig() as rig:
        rig.judge(refuse_every=100)
        submit = timed(rig, "submit", rig.corpus(count))
        started, worker, heard, slowest_status = time.monotonic(), rig.worker(CONCURRENCY), 0, 0.0
        next_look = started
        while heard + (waiting := rig.depth()) < count:
            # As a consumer would, this keeps the downstream queue short.
            if waiting > 20_000:
                heard += rig.channel.queue_purge(DOWNSTREAM).method.message_count or 0
            if time.monotonic() > next_look:
                slowest_status = max(slowest_status, timed(rig, "status")["seconds"])
                next_look += 10
            time.sleep(0.1)
        seconds = time.monotonic() - started
        with psycopg.connect(rig.env["DATABASE_URL"]) as connection:
            [(size,)] = connection.execute("SELECT pg_database_size(current_database())")
        return {
            "jobs": count,
            "jobs_a_second": round(count / seconds),
            "worker_mib": peak_mib(worker),
            "submit": submit,
            "export": timed(rig, "export", "--batch", "default"),
            "status_seconds": max(slowest_status, timed(rig, "status")["seconds"]),
            "dlq_summary_seconds": timed(rig, "dlq", "summary")["seconds"],
            "database_bytes_a_job": size // count,
        }


def tenfold() -> Iterator[Figures]:
    yield run(100_000)
    yield run(1_000_000)
