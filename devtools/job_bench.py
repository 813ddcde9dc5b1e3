"""What following a job adds to its step time, memory and disk, against the same job alone."""

import contextlib
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from devtools.environments import built
from devtools.timing import SCRIPTS, Figure
from harness._jobs.rules.trust import Installation
from harness._jobs.runner import JobRunner
from harness._jobs.settings import TrainingJob
from harness._report.progress import Progress

_SCRIPT = SCRIPTS / "jobs" / "large.py"
_STEPS = (10, 20)
_WEIGHTS_MB = 400


class _DiskMeter(Progress):
    def __init__(self, folder: Path) -> None:
        self._folder, self.megabytes = folder, 0.0

    @contextlib.contextmanager
    def steps_of(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        def look(steps: int) -> None:
            size = sum(path.lstat().st_size for path in self._folder.rglob("*"))
            self.megabytes = max(self.megabytes, size / 1e6)

        yield look


def measure(environment: str | None) -> list[Figure]:
    python = built(environment).executable
    ratios, memory, disk = [], [], []
    for steps in _STEPS:
        command = [python, str(_SCRIPT), str(steps)]
        seconds, megabytes = _printed(subprocess.check_output(command, text=True))
        output, on_disk = _followed(python, steps)
        followed_seconds, followed_megabytes = _printed(output)
        ratios.append(followed_seconds / seconds)
        memory.append(followed_megabytes - megabytes)
        disk.append(on_disk)
        print(
            f"{steps} steps: {seconds:.2f} s and {megabytes:.0f} MB alone, "
            f"{followed_seconds:.2f} s and {followed_megabytes:.0f} MB followed, "
            f"with {on_disk:.1f} MB on disk",
            flush=True,
        )
    return [
        Figure("a followed step over a plain one", statistics.fmean(ratios), "<", 1.1),
        Figure("added memory over the weights", max(memory) / _WEIGHTS_MB, "<", 1),
        Figure("added disk over the weights", max(disk) / _WEIGHTS_MB, "<", 1),
    ]


def _followed(python: str, steps: int) -> tuple[str, float]:
    """Run it as the new side of a check."""
    job = TrainingJob(name="large", run=f"python '{_SCRIPT}' {steps}", steps=steps)
    old, new = Installation("old", python, ""), Installation("new", python, "")
    with tempfile.TemporaryDirectory() as name:
        meter = _DiskMeter(Path(name))
        runner = JobRunner(job, (old, new), Path(name, "job"), meter)
        return runner.train(new, "").run.output, meter.megabytes


def _printed(output: str) -> tuple[float, float]:
    seconds, megabytes = output.split()[-2:]
    return float(seconds), float(megabytes)
