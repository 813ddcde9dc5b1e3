"""Time what recording and replaying its calls adds to the check of a job of 100M parameters."""

import argparse
import contextlib
import itertools
import sys
import tempfile
import time
from pathlib import Path

from devtools.environments import built
from devtools.timing import SCRIPTS, Figure
from harness._agent.calls.exchange import SPENT
from harness._calls.recording import Recording
from harness._calls.replay import replay
from harness._calls.wording import extent_of
from harness._jobs.rules.trust import Installation
from harness._jobs.runner import JobRunner
from harness._jobs.settings import TrainingJob
from harness._report.progress import Progress

_RUNS_OF_A_CHECK = 3  # Of a job that agrees. One of them records.
_WEIGHTS_MB = 400


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    old, new = (Installation(n, built(n).executable, "") for n in ("2.13.0", "2.16.0"))
    with tempfile.TemporaryDirectory() as name:
        command = f"python '{SCRIPTS / 'jobs' / 'large.py'}' 20"
        job = TrainingJob(name="large", run=command, steps=20, directory=Path(name))
        runner = JobRunner(job, (old, new), Path(name, "logs"), Progress())
        times = [time.perf_counter()]
        runner.train(old, "")
        times.append(time.perf_counter())
        with contextlib.closing(Recording(Path(name, "calls"), None)) as recording:
            runner.record(old, recording)
            times.append(time.perf_counter())
            megabytes = (recording.folder / SPENT).stat().st_size * 1024 / 1e6
            calls = replay(recording, old.python, new.python)
            times.append(time.perf_counter())
    plain, recorded, replayed = (after - before for before, after in itertools.pairwise(times))
    print(f"a run {plain:.0f} s, recorded {recorded:.0f} s and {megabytes:.0f} MB")
    print(f"the replay {replayed:.0f} s: {extent_of(calls)}")
    added = (recorded - plain + replayed) / (_RUNS_OF_A_CHECK * plain)
    figures = [
        Figure("added time over the check's", added, "<", 0.3),
        Figure("disk over the weights", megabytes / _WEIGHTS_MB, "<", 1),
    ]
    print(*figures, sep="\n")
    return int(not all(figure.holds for figure in figures))


if __name__ == "__main__":
    sys.exit(main())
