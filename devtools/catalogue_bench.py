"""The whole catalogue on one recorded release, against each script run once by hand."""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from devtools.environments import MATRIX, built, environment_named
from devtools.parity import STARTUP_SECONDS, by_hand
from devtools.timing import MAX_MB, Figure, timed_run
from harness._base.words import first_few
from harness._catalogue.discovery import read_repros
from harness._catalogue.repro import Repro
from harness._environments.targets import Target
from harness._rules.outcome import OBSERVED

_SAMPLE = 30


def measure(environment: str | None, paths: Sequence[Path]) -> list[Figure]:
    """Print the seconds of a run and of its baseline, and return the figures."""
    paths = [path.resolve() for path in paths]
    repros, target = read_repros(paths), Target(environment_named(environment))
    needed = target.dependencies_of([repro.header for repro in repros])
    python = built(environment, needed).executable  # Installing is not timed.
    with tempfile.TemporaryDirectory() as folder:
        flags = [f"--env={target.name}", f"--matrix={MATRIX}"]
        ours = timed_run(Path(folder), *map(str, paths), *flags)
    if news := [result.repro for result in ours.results if result.change != "same"]:
        sys.exit(f"not as recorded for {target.name}: {first_few(news, 5)}; record them first")
    outcomes = {r.repro: r.outcome for r in ours.results if r.outcome in OBSERVED}
    ran = [repro for repro in repros if repro.name in outcomes]
    if not ran:
        sys.exit(f"every repro is skipped on {target.name}")
    print(f"{len(ran)} repros on {target.name}: {ours.seconds:.1f} s, {ours.peak_mb:.0f} MB")

    sample = random.Random(0).sample(ran, min(_SAMPLE, len(ran)))
    timed = [_seconds_by_hand(python, repro, outcomes[repro.name]) for repro in sample]
    baseline = statistics.mean(seconds for seconds, _ in timed) * len(ran)
    print(f"by hand, going by {len(sample)} of them: {baseline:.1f} s")
    if 0 < len(ended := [seconds for seconds, hung in timed if not hung]) < len(timed):
        without = statistics.mean(ended) * len(ran) / ours.seconds
        print(f"going only by the {len(ended)} that ended, the run is {without:.1f} times faster")
    return [
        Figure("the catalogue, times faster than by hand", baseline / ours.seconds, ">", 30),
        Figure("its peak MB of controller, parents, keepers", ours.peak_mb, "<", MAX_MB),
    ]


def _seconds_by_hand(python: str, repro: Repro, expected: str) -> tuple[float, bool]:
    """Return a script's seconds, and whether it hung. A hang costs the repro's own timeout."""
    began, timeout = time.perf_counter(), repro.header.timeout
    outcome, _ = by_hand(python, repro, STARTUP_SECONDS)
    seconds = time.perf_counter() - began
    hung = seconds >= STARTUP_SECONDS + timeout
    remark = ", hung" if hung else ""
    if outcome != expected:
        remark += f", but '{expected}' in the run"
    print(f"  {repro.name}: {seconds:.1f} s, {outcome}{remark}", flush=True)
    return timeout if hung else seconds, hung
