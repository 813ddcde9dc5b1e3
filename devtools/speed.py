"""Time the harness beside its baselines, on a quiet machine. Exits 1 if a target is missed."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from devtools import (
    catalogue_bench,
    code_bench,
    explore_bench,
    flip_bench,
    job_bench,
    step_bench,
    upgrade_bench,
)
from devtools.environments import PROJECT
from devtools.timing import Figure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "parts",
        nargs="*",
        metavar="PART",
        help="step, catalogue, offline, live, code, flip, job or explore (default: all)",
    )
    add("--env", help="an environment of matrix.yaml (default: current)")
    add("--samples", type=int, default=3, help="step, flip, offline: of each timing")
    add("--ranks", type=int, nargs="*", default=[8, 32], help="step: besides 2")
    add("--paths", type=Path, nargs="+", default=[PROJECT / "repros"], help="catalogue: its repros")
    add("--old", default="2.6.0", help="flip: the environment before --env (default: 2.6.0)")
    given = parser.parse_args()
    parts: dict[str, Callable[[], list[Figure]]] = {
        "step": lambda: step_bench.measure(given.env, given.ranks, given.samples),
        "catalogue": lambda: catalogue_bench.measure(given.env, given.paths),
        "offline": lambda: upgrade_bench.measure_offline(given.samples),
        "live": upgrade_bench.measure_live,
        "code": lambda: code_bench.measure(given.env),
        "flip": lambda: flip_bench.measure(given.old, given.env, given.samples),
        "job": lambda: job_bench.measure(given.env),
        "explore": lambda: explore_bench.measure(given.env),
    }
    if unknown := set(given.parts) - set(parts):
        parser.error(f"no part '{min(unknown)}'; choose from {', '.join(parts)}")
    missed = False
    for name in given.parts or parts:
        figures = parts[name]()
        print(*figures, "", sep="\n", flush=True)
        missed |= not all(figure.holds for figure in figures)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
