"""The runs of one check of a job: their commands, their folders and their logs."""

import math
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from harness._agent.job.stopping import holds_a_checkpoint
from harness._base.placeholders import filled_in, paths_below_saved
from harness._jobs.command import Command, run_command
from harness._jobs.rules.runs import JobRun
from harness._jobs.rules.trust import Installation, why_untrusted
from harness._jobs.settings import TrainingJob
from harness._report.progress import Progress

_RESUMED_STEPS = 5
# The first run sets the pace. Later ones may be this much slower before they count as hung.
_FIRST_BLOCKED_LIMIT = 120
_LEAST_BLOCKED_LIMIT, _TIMES_LONGEST_BLOCK = 20, 30
_LEAST_SILENCE_LIMIT, _TIMES_LONGEST_SILENCE = 90, 30


class Ran(NamedTuple):
    side: Installation
    run: JobRun
    log: Path
    out: Path
    untrusted: str | None
    has_saved: bool  # In `out`, and all that the resume command names.


class JobRunner:
    def __init__(
        self,
        job: TrainingJob,
        sides: tuple[Installation, Installation],
        folder: Path,
        watched: Mapping[str, object],
        progress: Progress,
    ) -> None:
        self._job, self._sides, self._folder = job, sides, folder
        self._watched, self._progress = watched, progress
        self._runs: list[JobRun] = []
        shutil.rmtree(folder, ignore_errors=True)
        self._work = folder / "work"
        self._work.mkdir(parents=True)
        self._since = self._work.stat().st_mtime  # By the file system's clock.

    def close(self) -> None:
        shutil.rmtree(self._work, ignore_errors=True)

    def train(
        self, side: Installation, purpose: str, *, nudge: float = 0, keep: bool = False
    ) -> Ran:
        """Run the job. With `keep` it goes on until it has saved, and its output stays."""
        awaited = paths_below_saved(self._job.resume) if keep and self._job.resume else None
        ran = self._run(self._job.run, side, purpose, self._job.steps, nudge, awaited)
        if awaited is None:
            shutil.rmtree(ran.out, ignore_errors=True)
        return ran

    def resume(self, side: Installation, writer: Ran) -> Ran:
        purpose = f"resuming what {writer.side.name} saved"
        steps = min(self._job.steps, _RESUMED_STEPS)
        ran = self._run(str(self._job.resume), side, purpose, steps, saved=writer.out)
        shutil.rmtree(ran.out, ignore_errors=True)
        return ran

    def _run(
        self,
        text: str,
        side: Installation,
        purpose: str,
        steps: int,
        nudge: float = 0,
        awaited: list[str] | None = None,
        saved: Path | None = None,
    ) -> Ran:
        number = len(self._runs) + 1
        out, log = self._work / f"out-{number}", self._folder / f"{number}-{side.name}.log"
        out.mkdir()
        settings = {
            "steps": steps,
            "nudge": nudge,
            "out": str(out),
            "awaited": awaited,
            "since": self._since,
            "watched": self._watched if side is self._sides[1] else None,
        }
        command = Command(
            filled_in(text, {"out": out, "saved": saved or out}),
            side.python,
            self._job.directory.absolute(),
            settings,
            self._job.timeout,
            *self._limits_of_a_hang(),
        )
        label = f"job {self._job.name}, run {number} on {side.name}: {purpose}"
        with self._progress.steps_of(label, steps) as on_step:
            run = run_command(command, self._work / f"run-{number}", on_step)
        log.write_text(run.output + _stacks(run), encoding="utf-8", errors="replace")
        # What a resumed run reads is meant to be another's.
        earlier = [] if saved else self._runs
        other = self._sides[side is self._sides[0]]
        untrusted = why_untrusted(run, side, other, earlier)
        self._runs.append(run)
        began = min((each.first_step_at or 0 for each in run.trainers), default=0)
        has_saved = awaited is not None and holds_a_checkpoint(str(out), awaited, began - 1)
        return Ran(side, run, log, out, untrusted, has_saved)

    def _limits_of_a_hang(self) -> tuple[float, float]:
        if not self._runs:
            return _FIRST_BLOCKED_LIMIT, math.inf
        first = self._runs[0]
        return (
            max(_LEAST_BLOCKED_LIMIT, _TIMES_LONGEST_BLOCK * first.longest_block),
            max(_LEAST_SILENCE_LIMIT, _TIMES_LONGEST_SILENCE * first.longest_silence),
        )


def _stacks(run: JobRun) -> str:
    """Return what a log gains from us: where each hung process stood, and any fault of ours."""
    lines = []
    for each in run.processes:
        if each.stack:
            lines += [
                "",
                f"Process {each.pid} was stopped by the harness at:",
                *map(str, each.stack),
            ]
        lines += ["", "The harness could not follow the job:", each.fault] if each.fault else []
    return "".join(f"{line}\n" for line in lines)
