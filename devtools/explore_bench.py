"""The speed of `repro explore`, against a bare loop over the same cases in one pair of ranks.

Ranks come and go, so the CPU seconds are those of the whole machine. Both sides are one release,
and a case's run on each of them counts. Our side includes drawing the cases.
"""

import contextlib
import itertools
import json
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import psutil

from devtools.environments import built
from devtools.timing import SCRIPTS, Figure
from harness._authoring.shrinking import temporary_cache
from harness._explore.family import Drawn, load_families
from harness._explore.ranks import Sides
from harness._explore.script import parts_of
from harness._launch.job import Job
from harness._launch.scratch import scratch_folder
from harness._runner.executor import Executor

_CASES = 1000


def measure(environment: str | None) -> list[Figure]:
    python, figures = built(environment, ["numpy"]).executable, []
    with contextlib.closing(Executor(32)) as executor, temporary_cache():
        for family in load_families(["dtensor", "collectives"]):
            next(family.draw(1))  # Hypothesis starts slowly.
            stopwatch = _stopwatch()
            cases = list(itertools.islice(family.draw(0), _CASES))
            drawing = stopwatch()
            seconds, right = _explored(executor, python, cases)
            # A bare loop would not survive the others.
            ours, right = _explored(executor, python, [d for d in right if d.case.ranks == 2])
            seconds, ours = seconds + drawing, ours + drawing * len(right) / _CASES
            bare = 2 * _bare_seconds(executor, python, right)
            print(
                f"{family.name}: {2 * _CASES} runs in {seconds:.1f} s of CPU; the {2 * len(right)} "
                f"that are right on two ranks in {ours:.1f} s, and in a bare loop {bare:.1f} s",
                flush=True,
            )
            figures += [
                Figure(f"{family.name}, cases a second of CPU", 2 * _CASES / seconds, ">", 20),
                Figure(f"{family.name}, over a bare loop", ours / bare, "<", 2),
            ]
    return figures


def _explored(executor: Executor, python: str, cases: Iterable[Drawn]) -> tuple[float, list[Drawn]]:
    """Run the cases, and return the CPU seconds and those that were right."""
    with contextlib.closing(Sides(executor, [python, python], fresh=False)) as sides:
        sides.start(2)
        seconds = _stopwatch()
        right = [d for d in cases if all(a.outcome == "right" for a in sides.run(d.call, d.case))]
        return seconds(), right


def _bare_seconds(executor: Executor, python: str, cases: Iterable[Drawn]) -> float:
    with scratch_folder() as folder:
        listing = Path(folder, "cases.json")
        listing.write_text(json.dumps([parts_of(each.call, each.case)[:3] for each in cases]))
        job = Job(SCRIPTS / "bare_cases.py", 2, 600, lambda _: False, args=(str(listing),))
        attempt = executor.attempt(python, job, fresh=False)
    if attempt.outcome != "passes":
        sys.exit(f"the bare loop failed: {attempt.reason}")
    return sum(float(rank.last_line) for rank in attempt.observation.ranks)


def _stopwatch() -> Callable[[], float]:
    def busy() -> float:
        times = psutil.cpu_times()
        return float(times.user + times.nice + times.system + times.irq + times.softirq)

    began = busy()
    return lambda: busy() - began
