"""Runs the benchmark's scenarios, and prints one line of JSON for each measurement."""

import argparse
import json
from collections.abc import Callable, Iterator

import burdens
import cost
import limits
import local
import pages
import scale
import speed
import traces
from rig import Figures

SCENARIOS: dict[str, Callable[[], Iterator[Figures]]] = {
    "speed": speed.beside_celery,
    "cost": cost.of_a_job,
    "in-flight": limits.in_flight,
    "rate-limit": limits.rate_limit,
    "interactive": limits.interactive,
    "scale": scale.tenfold,
    "page": pages.batch_page,
    "large": burdens.large,
    "idle": burdens.idle,
    "traces": traces.steady_stream,
    "local": local.beside_peers,
    "answers": local.whole_answers,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", nargs="+", choices=[*SCENARIOS, "all"])
    chosen = parser.parse_args().scenario
    for name in SCENARIOS if "all" in chosen else chosen:
        for figures in SCENARIOS[name]():
            print(json.dumps({"scenario": name, **figures}), flush=True)


if __name__ == "__main__":
    main()
