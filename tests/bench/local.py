"""Pairs a CPU-second for the local judge's model, beside PyTorch and ONNX Runtime, and the
CPU time of whole answers, beside an earlier release."""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from rig import Figures, cpu_seconds, end

HERE = Path(__file__).parent
REFERENCE = "pytorch-float32"
PEERS = [REFERENCE, "pytorch-bfloat16", "onnx-float32", "onnx-int8"]
ROUNDS = 3
# An engine this many times slower than the fastest is not worth another round.
HOPELESS = 6
# About what grounding reads at its second look.
LONG_BYTES = 1000

Pairs = list[list[str]]


def workloads() -> dict[str, Pairs]:
    """Each answer's last sentence against one sentence of its evidence, or against a page of it."""
    rows = map(json.loads, (HERE.parent / "golden/answers.jsonl").read_text().splitlines())
    cases = [(" ".join(row["evidence"]), row["text"]) for row in rows if "evidence" in row]
    sources = [source for source, _ in cases]
    claims = [text.split(". ")[-1] for _, text in cases]
    short = [
        [source.split(". ")[0] + ".", claim] for source, claim in zip(sources, claims, strict=True)
    ]
    long = [[" ".join(sources[at:])[:LONG_BYTES], claim] for at, claim in enumerate(claims)]
    return {"short": short[:48], "long": long[:16]}


class Engine:
    def __init__(self, stack: ExitStack, *command: str) -> None:
        pipe = subprocess.PIPE
        quiet = {"PYTHONWARNINGS": "ignore", "TQDM_DISABLE": "1", "OMP_NUM_THREADS": "1"}
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, env=os.environ | quiet
        )
        stack.callback(end, self.process)
        # Loading and warming up are not timed.
        self.score([["It opens at nine.", "It opens at ten."]] * 2)

    def score(self, pairs: Pairs) -> tuple[float, list[list[float]]]:
        """Pairs a CPU-second, and the log-odds of support and conflict for each."""
        assert self.process.stdin and self.process.stdout
        before = cpu_seconds([self.process])
        print(json.dumps(pairs), file=self.process.stdin, flush=True)
        scores = json.loads(self.process.stdout.readline())
        return len(pairs) / max(cpu_seconds([self.process]) - before, 0.01), scores


def model_folder() -> Path:
    """Where veriqueue keeps the default model, so that every engine reads the same files."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = Path(os.environ.get("HF_HOME") or caches / "huggingface")
    return next(home.glob("veriqueue/MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli/*"))


def agreement(scores: list[list[float]], reference: list[list[float]]) -> Figures:
    """A pair's label says whether support, conflict or neither is likelier than not."""
    pairs = [list(zip(*both, strict=True)) for both in zip(scores, reference, strict=True)]
    return {
        "labels_changed": sum(any((a > 0) != (b > 0) for a, b in pair) for pair in pairs),
        "largest_error": round(max(abs(a - b) for pair in pairs for a, b in pair), 3),
    }


def compare(engines: dict[str, Engine], pairs: Pairs) -> dict[str, Figures]:
    """The engines take turns, so that a busy machine slows them alike."""
    rates: dict[str, list[float]] = {name: [] for name in engines}
    scores = {}
    for round_ in range(ROUNDS):
        for name, engine in engines.items():
            if round_ == 0 or HOPELESS * rates[name][0] > max(map(max, rates.values())):
                rate, scores[name] = engine.score(pairs)
                rates[name].append(rate)
    return {
        name: {
            "pairs_a_cpu_second": round(statistics.median(rates[name]), 2),
            **agreement(scores[name], scores[REFERENCE]),
        }
        for name in engines
    }


def beside_peers() -> Iterator[Figures]:
    kernels = subprocess.check_output(["bench-model"], text=True).split()
    with ExitStack() as stack:
        engines = {f"veriqueue-{name}": Engine(stack, "bench-model", name) for name in kernels}
        for name in PEERS:
            print(f"loading {name}", file=sys.stderr)
            command = os.environ["PEER_PYTHON"], str(HERE / "peer.py"), name, str(model_folder())
            engines[name] = Engine(stack, *command)
        measured = {length: compare(engines, pairs) for length, pairs in workloads().items()}
    faithful = [
        name for name in PEERS if not any(it[name]["labels_changed"] for it in measured.values())
    ]
    for length, figures in measured.items():
        yield from ({"length": length, "engine": name, **figures[name]} for name in engines)
        ours = figures[f"veriqueue-{kernels[0]}"]["pairs_a_cpu_second"]
        ratios = {name: round(ours / figures[name]["pairs_a_cpu_second"], 2) for name in PEERS}
        yield {
            "length": length,
            "ratio_to": ratios,
            "ratio_to_fastest_with_same_labels": min(ratios[name] for name in faithful),
        }


def check_seconds(binary: str, rows: list[str]) -> float:
    """The CPU-seconds that `check` takes over these rows, loading included."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.jsonl").write_text("\n".join(rows))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        ran = subprocess.run(
            [binary, "check", "rows.jsonl"], check=False, cwd=folder, capture_output=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    # 1 means that some text was held back.
    assert ran.returncode in (0, 1), ran.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def whole_answers() -> Iterator[Figures]:
    """BENCH_ROWS names other rows than the project's own, and BENCH_EARLIER another binary."""
    path = os.environ.get("BENCH_ROWS") or HERE.parent / "golden/other-work.jsonl"
    rows = Path(path).read_text().splitlines()
    for binary in filter(None, ["veriqueue", os.environ.get("BENCH_EARLIER")]):
        loading = check_seconds(binary, ['{"text": "It opens at nine."}'])
        each = (check_seconds(binary, rows) - loading) / len(rows)
        yield {"binary": binary, "rows": len(rows), "cpu_seconds_an_answer": round(each, 3)}
