"""Measures `local` with `local:large` as its second judge, and prints a table for the manual.

    python3 tests/bench/second_judge.py target/release/veriqueue tests/golden/answers.jsonl ...

Each way of using the two judges is one real run of `eval` over all the labelled files together.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SECOND = 'judge = "local:large"'
PROFILES = {
    "`local` alone": "",
    "`local:large` alone": SECOND,
    "second judge for flagged texts": f"escalate = {{ {SECOND} }}",
    "and for passes with a risk over 0.2": f"escalate = {{ {SECOND}, risk_over = 0.2 }}",
    "only for what would be served with a risk over 0.2": (
        f"escalate = {{ {SECOND}, when = [], risk_over = 0.2 }}"
    ),
}


def labelled_rows(files: list[str]) -> list[str]:
    """Two files may use the same ids, so each row's id gains its file's name."""
    rows = []
    for file in map(Path, files):
        for number, line in enumerate(file.read_bytes().splitlines()):
            row = json.loads(line) | {"id": f"{file.stem}-{number}"}
            rows.append(json.dumps(row))
    return rows


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def evaluate(program: str, folder: Path, profile: str) -> Any:
    settings = folder / "veriqueue.toml"
    settings.write_text(f"[profiles.default]\n{profile}\n")
    command = [program, "--config", str(settings), "eval", str(folder / "rows.jsonl"), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def figures(run: Any, seconds: float) -> list[str]:
    overall = run["overall"]
    faulty = overall["caught"] + overall["missed"]
    clean = overall["rightly_passed"] + overall["false_alarms"]
    sent = sum(stage["rows"] for stage in run["by_stage"] if stage["stage"] == "second")
    return [
        f"{sent / overall['rows']:.0%}",
        f"{overall['faults_served']} of {faulty}",
        f"{overall['clean_stopped']} of {clean}",
        f"{seconds / overall['rows']:.2f}",
    ]


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    program, *files = sys.argv[1:]
    print("| judges | sent on | faults served | clean texts stopped | CPU seconds a text |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "rows.jsonl").write_text("\n".join(labelled_rows(files)))
        for title, profile in PROFILES.items():
            before = cpu_seconds()
            run = evaluate(program, folder, profile)
            cells = [title, *figures(run, cpu_seconds() - before)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
