"""What a job costs in the worker, in PostgreSQL and in RabbitMQ.

If BENCH_BASELINE names another build of veriqueue, the two take turns.
"""

import os
import statistics
import time
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil
from rig import Figures, Rig, family_cpu_seconds, fresh_rig, peak_mib, wait_until

CONCURRENCY = 512
ROUNDS = int(os.environ.get("BENCH_ROUNDS", "5"))


class Load(NamedTuple):
    name: str
    jobs: int
    is_submitted: bool = False
    judge_ms: int = 0


LOADS = [
    Load("published", jobs=40_000),
    Load("submitted", jobs=40_000, is_submitted=True),
    # The judge sets the rate, as it does in real use, so jobs do not pile up into groups.
    Load("published, slow judge", jobs=10_000, judge_ms=1000),
]


def server_at(url: str) -> psutil.Process:
    """The process on this machine that listens at the URL's port."""
    port = urlsplit(url).port
    for socket in psutil.net_connections("tcp"):
        if socket.status == psutil.CONN_LISTEN and socket.laddr and socket.laddr.port == port:
            return psutil.Process(socket.pid)
    raise LookupError(f"no process listens at port {port}")


def meters_at(rig: Rig, events: float, parts: dict[str, psutil.Process]) -> dict[str, float]:
    """Waits for this many events, and reads the clock and each part's CPU time."""
    wait_until(lambda: rig.depth() >= events)
    meters = {"jobs": float(rig.depth()), "seconds": time.monotonic()}
    return meters | {name: family_cpu_seconds(process) for name, process in parts.items()}


def one_round(binary: str, load: Load) -> Figures:
    """Leaves out the first fifth of the jobs and the last tenth, when the worker is not full."""
    with fresh_rig(binary) as rig:
        rig.judge(delay_ms=load.judge_ms)
        if load.is_submitted:
            rig.veriqueue("submit", rig.corpus(load.jobs))
        else:
            rig.publish(load.jobs)
        worker = rig.worker(CONCURRENCY)
        parts = {
            "worker_ms": psutil.Process(worker.pid),
            "postgres_ms": server_at(rig.env["DATABASE_URL"]),
            "rabbitmq_ms": server_at(rig.env["AMQP_URL"]),
        }
        first = meters_at(rig, load.jobs * 0.2, parts)
        last = meters_at(rig, load.jobs * 0.9, parts)
        jobs = last["jobs"] - first["jobs"]
        costs = {name: 1000 * (last[name] - first[name]) / jobs for name in parts}
        return {
            **costs,
            "sum_ms": sum(costs.values()),
            "jobs_a_second": jobs / (last["seconds"] - first["seconds"]),
            "worker_mib": peak_mib(worker),
        }


def medians(rounds: list[Figures]) -> Figures:
    middle = {name: statistics.median(figures[name] for figures in rounds) for name in rounds[0]}
    rounded = {name: round(figure, 3) for name, figure in middle.items()}
    return {**rounded, "sums": [round(figures["sum_ms"], 3) for figures in rounds]}


def of_a_job() -> Iterator[Figures]:
    binaries = ["veriqueue", *os.environ.get("BENCH_BASELINE", "").split()]
    for load in LOADS:
        rounds: dict[str, list[Figures]] = {binary: [] for binary in binaries}
        # Taking turns spreads a shared machine's slow spells over all the builds.
        for _ in range(ROUNDS):
            for binary in binaries:
                rounds[binary].append(one_round(binary, load))
        for binary in binaries:
            yield {"binary": binary, "load": load.name, **medians(rounds[binary])}
