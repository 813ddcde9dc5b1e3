"""Confirming a new flip, against a fixed number of plain new interpreters.

Confirming is what recording flips on two releases takes beyond recording passes on both. The flips
are recorded together, as those of a new release are.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Sequence

from devtools.environments import built
from devtools.parity import rank_variables
from devtools.timing import STEP, Figure, catalogue, timed_run
from harness._agent.store import bound_socket
from harness._base.words import counted
from harness._environments.interpreter import Interpreter
from harness._launch.surroundings import shared_env

_SYMPTOM = '# symptom = {raises = "AssertionError", match = "this release"}\n'
# For each flip: the side that fails, the verdict, and the baseline's runs on each side. Those are
# the fresh attempts of the first released rule, and must not follow later ones.
_FLIPS = {"break": (1, "regressed", (1, 1)), "fix": (0, "fixed", (1, 5))}
_COUNT = 16


def measure(old: str, new: str | None, repeats: int) -> list[Figure]:
    """Print the seconds of each kind of flip and of its baseline, and return the figures."""
    sides, figures = [built(old), built(new)], []
    print(f"a new flip from torch {sides[0].torch} to {sides[1].torch}")
    for ranks in (1, 2):
        plain = [
            statistics.median(_plain_seconds(side.executable, ranks) for _ in range(repeats))
            for side in sides
        ]
        steady = _seconds_to_record(sides, ranks, "no release", "unproven")
        for kind, (failing, verdict, runs) in _FLIPS.items():
            together = _seconds_to_record(sides, ranks, sides[failing].torch, verdict)
            ours = (together - steady) / _COUNT
            baseline = sum(count * seconds for count, seconds in zip(runs, plain, strict=True))
            name = f"a {kind} on {counted(ranks, 'rank')}"
            print(f"  {name}: ours {ours:.1f} s, new interpreters {baseline:.1f} s", flush=True)
            figures.append(Figure(f"{name} over new interpreters", ours / baseline, "<", 0.5))
    return figures


def _seconds_to_record(
    sides: Sequence[Interpreter], ranks: int, fails_on: str, verdict: str
) -> float:
    code = f"{STEP.read_text()}assert str(torch.__version__) != {fails_on!r}, 'this release'\n"
    with catalogue(code, _COUNT, ranks, _SYMPTOM) as folder:
        pythons = [f"--python={side.executable}" for side in sides]
        timing = timed_run(folder, ".", "--record", "--jobs=1", *pythons)  # As the baseline is.
    if (found := {r.torch: r.verdict for r in timing.results}[sides[1].torch]) != verdict:
        sys.exit(f"expected '{verdict}' on {sides[1].torch}, and got '{found}'; is --old older?")
    return timing.seconds


def _plain_seconds(python: str, ranks: int) -> float:
    """Return the seconds of the step on new interpreters, with no launcher."""
    with bound_socket(0) as reserved:
        began, port = time.perf_counter(), reserved.getsockname()[1]
        processes = [
            subprocess.Popen(
                [python, str(STEP)],
                env={**shared_env(gpus=False), **rank_variables(rank, ranks, port)},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            for rank in range(ranks)
        ]
        outputs = [process.communicate()[0] for process in processes]
    # Not by exit status: healthy ranks sometimes abort in teardown.
    if failed := [output for output in outputs if "step done" not in output]:
        sys.exit(f"{python} did not finish the step:\n{failed[0][-2000:]}")
    return time.perf_counter() - began
