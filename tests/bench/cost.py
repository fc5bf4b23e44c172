"""What a job costs in the worker, in PostgreSQL and in RabbitMQ.

If BENCH_BASELINE names another build of veriqueue, the two take turns.
"""

import os
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

import psutil
from rig import Figures, fresh_rig, medians, peak_mib, steady_figures
from speed import CONCURRENCY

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


def server_at(url: str) -> int:
    """The id of the process on this machine that listens at the URL's port."""
    port = urlsplit(url).port
    for socket in psutil.net_connections("tcp"):
        is_at_port = socket.laddr and socket.laddr.port == port
        if socket.status == psutil.CONN_LISTEN and is_at_port and socket.pid:
            return socket.pid
    raise LookupError(f"no process listens at port {port}")


def one_round(binary: str, load: Load) -> Figures:
    with fresh_rig(binary) as rig:
        rig.judge(delay_ms=load.judge_ms)
        rig.queue_up(load.jobs, load.is_submitted)
        worker = rig.worker(CONCURRENCY)
        parts = {
            "worker_ms": [worker.pid],
            "postgres_ms": [server_at(rig.env["DATABASE_URL"])],
            "rabbitmq_ms": [server_at(rig.env["AMQP_URL"])],
        }
        figures = steady_figures(rig, load.jobs, parts)
        total = round(sum(figures[name] for name in parts), 3)
        return {**figures, "sum_ms": total, "worker_mib": peak_mib(worker)}


def of_a_job() -> Iterator[Figures]:
    binaries = ["veriqueue", *os.environ.get("BENCH_BASELINE", "").split()]
    for load in LOADS:
        rounds: dict[str, list[Figures]] = {binary: [] for binary in binaries}
        # Taking turns spreads a shared machine's slow spells over all the builds.
        for _ in range(ROUNDS):
            for binary in binaries:
                rounds[binary].append(one_round(binary, load))
        for binary in binaries:
            sums = [figures["sum_ms"] for figures in rounds[binary]]
            yield {"binary": binary, "load": load.name, **medians(rounds[binary]), "sums": sums}
