"""Many calls in flight, a provider's rate limit, and interactive jobs behind a backlog."""

import json
import statistics
import time
from collections.abc import Iterator

from rig import PERSISTENT, Figures, Rig, fresh_rig, peak_mib, texts, wait_until


def in_flight() -> Iterator[Figures]:
    with fresh_rig() as rig:
        rig.judge(delay_ms=15_000)
        rig.publish(30_000)
        worker = rig.worker(10_000)
        wait_until(lambda: rig.depth() == 30_000)
        yield {
            "calls_in_flight": rig.judge_counts()["peak_in_flight"],
            "worker_mib": peak_mib(worker),
        }


def rate_limit(seconds: int = 60, limit: int = 100) -> Iterator[Figures]:
    """Counts from the workers' start, so that finding the limit is part of the result."""
    for flags in [["--rpm", str(60 * limit)], []]:
        with fresh_rig() as rig:
            rig.judge(delay_ms=200, calls_a_second=limit)
            rig.publish(2 * seconds * limit)
            for _ in range(3):
                rig.worker(64, *flags)
            wait_until(lambda: rig.judge_counts()["answered"], interval=0.01)
            time.sleep(seconds)
            counts = rig.judge_counts()
            calls = counts["answered"] + counts["throttled"]
            yield {
                "flags": " ".join(flags),
                # The judge starts with a second's calls in hand.
                "limit_used_percent": round(100 * counts["answered"] / (limit * (seconds + 1)), 1),
                "throttled_percent": round(100 * counts["throttled"] / calls, 2),
            }


def latencies_ms(rig: Rig, prefix: str) -> Figures:
    """From publishing each of 500 interactive jobs to hearing its event, ten in any 200 ms."""
    sent: dict[str, float] = {}
    took: list[float] = []

    def hear(_channel: object, _method: object, _properties: object, body: bytes) -> None:
        took.append(1000 * (time.monotonic() - sent[json.loads(body)["subject"]]))

    rig.channel.queue_declare(prefix, exclusive=True)
    rig.channel.queue_bind(prefix, "veriqueue.events", "job.*.*.interactive")
    consumer = rig.channel.basic_consume(prefix, hear, auto_ack=True)
    for job in texts(500, prefix):
        sent[job["id"]] = time.monotonic()
        rig.channel.basic_publish("", "veriqueue.jobs.interactive", json.dumps(job), PERSISTENT)
        rig.channel.connection.sleep(0.02)
    while len(took) < len(sent):
        rig.channel.connection.sleep(0.02)
    rig.channel.basic_cancel(consumer)
    return {
        "p50": round(statistics.median(took)),
        "p99": round(statistics.quantiles(took, n=100)[98]),
    }


def interactive(backlog: int = 100_000) -> Iterator[Figures]:
    for delay_ms, concurrency in [(0, 128), (200, 256)]:
        with fresh_rig() as rig:
            rig.judge(delay_ms)
            worker = rig.worker(concurrency)
            wait_until(lambda: "worker " in rig.veriqueue("status").replace("No worker", ""))
            idle = latencies_ms(rig, "idle")
            worker.terminate()
            worker.wait()
            rig.publish(backlog)
            rig.worker(concurrency)
            wait_until(lambda: rig.depth() > 2500)
            busy = latencies_ms(rig, "busy")
            yield {
                "judge_ms": delay_ms,
                "concurrency": concurrency,
                "idle_ms": idle,
                "behind_backlog_ms": busy,
                "backlog_left": rig.depth("veriqueue.jobs"),
            }
