"""Jobs a second and CPU a job, for veriqueue and for Celery, with a judge that answers at once."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import celery_worker
import psycopg
from rig import Figures, Rig, fresh_rig, medians, steady_figures, texts, wait_until

# Pool, concurrency, processes. Two processes let the pools that share one lock use both cores.
CELERY_POOLS = [
    ("prefork", 2, 1),
    ("prefork", 4, 1),
    ("prefork", 8, 1),
    ("prefork", 16, 1),
    ("threads", 16, 1),
    ("threads", 16, 2),
    ("gevent", 32, 1),
    ("gevent", 32, 2),
]
CONCURRENCY = 512
ROUNDS = 3


def measure(rig: Rig, workers: list[subprocess.Popen[str]], count: int) -> Figures:
    return steady_figures(rig, count, {"cpu_ms_a_job": [worker.pid for worker in workers]})


def celery(pool: str, concurrency: int, processes: int, count: int) -> Figures:
    with fresh_rig() as rig:
        rig.judge()
        with psycopg.connect(rig.env["DATABASE_URL"]) as connection:
            connection.execute(celery_worker.TABLES)
        with celery_worker.make_app(rig.env["AMQP_URL"]) as app:
            app.conf.broker_transport_options = {}
            for job in texts(count):
                app.send_task("check", [job], ignore_result=True)
        wait_until(lambda: rig.depth(celery_worker.QUEUE) == count)
        rig.env |= {"PYTHONPATH": str(Path(__file__).parent), "C_FORCE_ROOT": "1"}
        rig.env |= {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONWARNINGS": "ignore"}
        # With a short prefetch, the threads and gevent pools stall between acknowledgements.
        flags = (
            f"--pool {pool} --concurrency {concurrency} --prefetch-multiplier {1024 // concurrency}"
        )
        quiet = "--loglevel error --without-gossip --without-mingle --without-heartbeat"
        command = f"celery --quiet --app celery_worker worker {flags} {quiet}".split()
        return measure(rig, [rig.start(*command) for _ in range(processes)], count)


def veriqueue(submitted: bool, count: int = 60_000) -> Figures:
    with fresh_rig() as rig:
        rig.judge()
        rig.queue_up(count, submitted)
        return measure(rig, [rig.worker(CONCURRENCY)], count)


def summary(rounds: list[Figures]) -> Figures:
    return {**medians(rounds), "rounds": [figures["jobs_a_second"] for figures in rounds]}


def beside_celery() -> Iterator[Figures]:
    """Compares veriqueue's median round with the best figures of any of Celery's runs."""
    trials = {}
    for pool in CELERY_POOLS:
        trials[pool] = celery(*pool, count=4000)
        yield {"worker": "celery, trial", "pool": pool, **trials[pool]}
    best = max(trials, key=lambda pool: trials[pool]["jobs_a_second"])

    # Taking turns spreads a shared machine's slow spells over all three.
    theirs, published, submitted = [], [], []
    for _ in range(ROUNDS):
        theirs.append(celery(*best, count=8000))
        published.append(veriqueue(submitted=False))
        submitted.append(veriqueue(submitted=True))
    yield {"worker": "celery", "pool": best, **summary(theirs)}

    fastest = max(figures["jobs_a_second"] for figures in [*theirs, *trials.values()])
    leanest = min(figures["cpu_ms_a_job"] for figures in [*theirs, *trials.values()])
    for way, ours in [("published", summary(published)), ("submitted", summary(submitted))]:
        yield {
            "worker": f"veriqueue, {way}",
            **ours,
            "times_celery": round(ours["jobs_a_second"] / fastest, 1),
            "celery_cpu_times_ours": round(leanest / ours["cpu_ms_a_job"], 1),
        }
