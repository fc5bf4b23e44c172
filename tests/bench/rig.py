"""What every scenario needs: a fresh database and vhost, a judge, workers, and texts."""

import json
import os
import random
import socket
import statistics
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pika
import psutil
import psycopg
import urllib3
from psycopg import sql

Figures = dict[str, Any]

PERSISTENT = pika.BasicProperties(delivery_mode=2)
QUORUM = {"x-queue-type": "quorum"}
DOWNSTREAM = "downstream"


def texts(count: int, prefix: str = "job") -> Iterator[Figures]:
    """Jobs with distinct texts of 1,500 bytes, the same on every run."""
    rng = random.Random(prefix)
    words = ["".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9))) for _ in range(5000)]
    sentences = [" ".join(rng.choices(words, k=14)).capitalize() + "." for _ in range(20_000)]
    for number in range(count):
        text = " ".join([f"Case {prefix} {number}.", *rng.choices(sentences, k=24)])
        yield {"id": f"{prefix}-{number}", "text": text[:1499] + "."}


def wait_until(condition: Callable[[], object], interval: float = 0.1) -> None:
    deadline = time.monotonic() + 3600
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("the benchmark is stuck")
        time.sleep(interval)


def family_cpu_seconds(parent: psutil.Process) -> float:
    """The user and system time of a process and its children, whether or not they have ended."""
    seconds = 0.0
    for process in [parent, *parent.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            seconds += times.user + times.system + times.children_user + times.children_system
    return seconds


def cpu_seconds(processes: Iterable[subprocess.Popen[str]]) -> float:
    return sum(family_cpu_seconds(psutil.Process(process.pid)) for process in processes)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return int(spare.getsockname()[1])


def peak_mib(process: subprocess.Popen[str]) -> int:
    """The most resident memory that a live process has had; 0 once it has ended."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) // 1024


class Rig:
    """Everything that it starts or creates is ended with it."""

    def __init__(self, stack: ExitStack, binary: str) -> None:
        self.stack = stack
        self.binary = binary
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        name = f"bench_{uuid.uuid4().hex}"
        self.env = {
            "PATH": os.environ["PATH"],
            "DATABASE_URL": self._create_database(name),
            "AMQP_URL": self._create_vhost(name),
            "VERIQUEUE_JUDGE": "openai:gpt-6-luna",
            "OPENAI_API_KEY": "bench",
            "RUST_LOG": "error",
        }
        parameters = pika.URLParameters(self.env["AMQP_URL"] + "?heartbeat=0")
        self.channel = stack.enter_context(pika.BlockingConnection(parameters)).channel()
        self.veriqueue("migrate")
        # An event is confirmed only once a durable queue has it on disk.
        self.channel.queue_declare(DOWNSTREAM, durable=True, arguments=QUORUM)
        self.channel.queue_bind(DOWNSTREAM, "veriqueue.events", "job.#")

    def _create_database(self, name: str) -> str:
        admin = self.stack.enter_context(
            psycopg.connect(os.environ["DATABASE_URL"], autocommit=True)
        )
        admin.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        drop = sql.SQL("DROP DATABASE {} WITH (FORCE)").format(sql.Identifier(name))
        self.stack.callback(admin.execute, drop)
        return urlsplit(os.environ["DATABASE_URL"])._replace(path=name).geturl()

    def _create_vhost(self, name: str) -> str:
        api, broker = urlsplit(os.environ["RABBITMQ_API_URL"]), urlsplit(os.environ["AMQP_URL"])
        root = f"http://{api.hostname}:{api.port}/api"
        login = urllib3.make_headers(basic_auth=f"{api.username}:{api.password}")
        everything = dict.fromkeys(["configure", "write", "read"], ".*")
        for path in (f"vhosts/{name}", f"permissions/{name}/{broker.username}"):
            urllib3.request("PUT", f"{root}/{path}", headers=login, json=everything)
        self.stack.callback(urllib3.request, "DELETE", f"{root}/vhosts/{name}", headers=login)
        return broker._replace(path=name).geturl()

    def start(self, *command: str, stdout: int = subprocess.DEVNULL) -> subprocess.Popen[str]:
        process = subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=stdout, text=True)
        self.stack.callback(end, process)
        return process

    def veriqueue(self, *arguments: str) -> str:
        command = [self.binary, *arguments]
        ran = subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, check=True
        )
        return ran.stdout.decode()

    def judge(self, delay_ms: int = 0, calls_a_second: int = 0, refuse_every: int = 0) -> None:
        numbers = map(str, (delay_ms, calls_a_second, refuse_every))
        printed = self.start("bench-judge", *numbers, stdout=subprocess.PIPE).stdout
        assert printed
        self.judge_url = f"http://{printed.readline().strip()}"
        self.env["OPENAI_BASE_URL"] = f"{self.judge_url}/v1"

    def judge_counts(self) -> Figures:
        return dict(urllib3.request("GET", f"{self.judge_url}/counts").json())

    def worker(self, concurrency: int, *flags: str) -> subprocess.Popen[str]:
        return self.start(self.binary, "worker", "--concurrency", str(concurrency), *flags)

    def depth(self, queue: str = DOWNSTREAM) -> int:
        return self.channel.queue_declare(queue, passive=True).method.message_count or 0

    def publish(self, count: int) -> None:
        for job in texts(count):
            self.channel.basic_publish("", "veriqueue.jobs", json.dumps(job), PERSISTENT)
        wait_until(lambda: self.depth("veriqueue.jobs") == count)

    def queue_up(self, count: int, is_submitted: bool) -> None:
        if is_submitted:
            self.veriqueue("submit", self.corpus(count))
        else:
            self.publish(count)

    def corpus(self, count: int) -> str:
        with (self.folder / "corpus.jsonl").open("w") as file:
            file.writelines(json.dumps(job) + "\n" for job in texts(count))
        return file.name


def steady_figures(rig: Rig, count: int, parts: dict[str, list[int]]) -> Figures:
    """The rate of events, and the CPU milliseconds a job of each part, which is a list of pids.

    It leaves out the first fifth of the jobs and the last tenth, when the workers are not full.
    """

    def meters_at(events: float) -> dict[str, float]:
        wait_until(lambda: rig.depth() >= events)
        meters = {"jobs": float(rig.depth()), "seconds": time.monotonic()}
        for name, pids in parts.items():
            meters[name] = sum(family_cpu_seconds(psutil.Process(pid)) for pid in pids)
        return meters

    first = meters_at(count * 0.2)
    last = meters_at(count * 0.9)
    jobs = last["jobs"] - first["jobs"]
    costs = {name: round(1000 * (last[name] - first[name]) / jobs, 3) for name in parts}
    return {"jobs_a_second": round(jobs / (last["seconds"] - first["seconds"])), **costs}


def medians(rounds: list[Figures]) -> Figures:
    return {name: statistics.median(figures[name] for figures in rounds) for name in rounds[0]}


def end(process: subprocess.Popen[str]) -> None:
    if process.poll() is None:
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        process.wait()
        for child in children:
            child.kill()


@contextmanager
def fresh_rig(binary: str = "veriqueue") -> Iterator[Rig]:
    with ExitStack() as stack:
        yield Rig(stack, binary)
