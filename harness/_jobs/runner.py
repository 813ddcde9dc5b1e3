"""The runs of one check of a job: their commands, their folders and their logs."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness._agent.job import stopping
from harness._agent.protection import CANNOT_PROTECT
from harness._base.errors import UsageError
from harness._base.placeholders import filled_in, paths_below_saved
from harness._calls.recording import Recording
from harness._jobs.command import Command, run_command
from harness._jobs.files.written import read_written
from harness._jobs.rules.length import lengths_of, limits_of_a_hang
from harness._jobs.rules.noise import NO_NUDGE, Nudge
from harness._jobs.rules.runs import JobRun
from harness._jobs.rules.trust import Installation, why_untrusted
from harness._jobs.settings import TrainingJob
from harness._launch.private_copy import files_below
from harness._launch.workspace import open_workspace
from harness._report.progress import Progress

_RESUMED_STEPS = 5


class Ran(NamedTuple):
    side: Installation
    run: JobRun
    log: Path
    out: Path
    untrusted: str | None
    has_saved: bool  # In `out`, and all that the resume command names.
    written: Mapping[str, Path]  # From a name such as {out}/last.pt or ckpt/best.pt to the file.
    refused: list[str]  # The paths that its output says it was not let to write.


class JobRunner:
    """Makes the runs. What they wrote stays until `close`."""

    def __init__(
        self,
        job: TrainingJob,
        sides: tuple[Installation, Installation],
        folder: Path,
        progress: Progress,
    ) -> None:
        self._job, self._sides, self._folder = job, sides, folder
        self._progress = progress
        self._runs: list[JobRun] = []
        self._count = 0
        self._recording: Recording | None = None
        self._refused_without_harm: set[str] = set()
        shutil.rmtree(folder, ignore_errors=True)
        self._work = folder.resolve() / "work"
        self._work.mkdir(parents=True)
        self._since = self._work.stat().st_mtime  # By the file system's clock.

    def close(self) -> None:
        shutil.rmtree(self._work, ignore_errors=True)

    def train(
        self, side: Installation, purpose: str, *, nudge: Nudge = NO_NUDGE, keep: bool = False
    ) -> Ran:
        """Run the job, as far as its first run went. With `keep` it goes on until it has saved."""
        awaited = paths_below_saved(self._job.resume) if keep and self._job.resume else None
        return self._run(self._job.run, side, purpose, self._job.steps, nudge, awaited)

    def record(self, side: Installation, recording: Recording) -> Ran:
        """Make the first run, and record its calls."""
        self._recording = recording
        try:
            return self.train(side, "recording its calls", keep=True)
        finally:
            self._recording = None

    def forget(self) -> None:
        """Have the next run count as the first."""
        self._runs.clear()

    def checkpoint(self, ran: Ran) -> Ran:
        """Return a run whose checkpoint has steps after it, which one at the job's end has not."""
        if ran.run.was_stopped or not ran.run.steps or not ran.has_saved:
            return ran
        awaited = paths_below_saved(str(self._job.resume))
        return self._run(self._job.run, ran.side, "up to its first save", 1, awaited=awaited)

    def resume(self, side: Installation, writer: Ran, *, nudge: Nudge = NO_NUDGE) -> Ran:
        """Run the resume command, and then put `writer.out` back as it was."""
        purpose = f"resuming what {writer.side.name} saved" + (
            ", for its noise" if nudge.size else ""
        )
        steps = min(self._job.steps or _RESUMED_STEPS, _RESUMED_STEPS)
        # The run gets the original, since a checkpoint may hold its own full path.
        spare = _copied(writer.out, writer.out.with_name("spare"))
        ran = self._run(str(self._job.resume), side, purpose, steps, nudge, saved=writer.out)
        shutil.rmtree(writer.out, ignore_errors=True)
        spare.rename(writer.out)
        return ran

    def _run(
        self,
        text: str,
        side: Installation,
        purpose: str,
        steps: int | None,
        nudge: Nudge = NO_NUDGE,
        awaited: list[str] | None = None,
        saved: Path | None = None,
    ) -> Ran:
        self._count += 1
        job, number, recording = self._job, self._count, self._recording
        folder, log = self._work / str(number), self._folder / f"{number}-{side.name}.log"
        (out := folder / "out").mkdir(parents=True)
        first = self._runs[0] if self._runs else None
        lengths = lengths_of(first) if first else None
        settings = {
            "steps": steps or stopping.UNLIMITED,
            "lengths": lengths,
            "least": steps or stopping.LEAST_STEPS,
            "least_seconds": stopping.LEAST_SECONDS,
            "nudge": nudge.size,
            "clock_speed": nudge.clock_speed,
            "out": str(out),
            "awaited": awaited,
            "since": self._since,
        }
        label = f"job {job.name}, run {number} on {side.name}: {purpose}"
        listed = [*job.may_write, *filter(None, (saved, recording.folder if recording else None))]
        with (
            open_workspace(job.directory, folder, listed, ours=self._folder) as workspace,
            self._progress.steps_of(label, steps or (first.steps if first else 0)) as on_step,
        ):
            command = Command(
                filled_in(workspace.in_the_copy(text), {"out": out, "saved": saved or out}),
                side.python,
                workspace.directory,
                {**settings, "recording": recording and recording.settings(workspace)},
                job.timeout,
                *limits_of_a_hang(first, job.timeout),
                workspace=workspace,
            )
            run = run_command(command, folder / "run", on_step)
            refused = workspace.refused(run.output)
            written = {f"{{out}}/{path.relative_to(out)}": path for path in files_below(out)}
            written |= workspace.written()
        run = replace(run, files=read_written(written))
        log.write_text(run.output + _stacks(run), encoding="utf-8", errors="replace")
        # What a resumed run reads is meant to be another's.
        earlier = [] if saved else self._runs
        other = self._sides[side is self._sides[0]]
        untrusted = self._why_we_ended_it(run, side, refused) or why_untrusted(
            run, side, other, earlier
        )
        self._runs.append(run)
        began = min((each.first_step_at or 0 for each in run.trainers), default=0) - 1
        has_saved = awaited is not None and stopping.holds_a_checkpoint(str(out), awaited, began)
        return Ran(side, run, log, out, untrusted, has_saved, written, refused)

    def _why_we_ended_it(self, run: JobRun, side: Installation, refused: list[str]) -> str | None:
        """Return the reason if it was the protection of files that ended a run."""
        if found := re.search(f"{CANNOT_PROTECT}.*", run.output):
            return (
                f"it was not run: {found[0]}. That takes Linux 6.2 with Landlock, or user "
                "namespaces; --may-write / runs it unprotected"
            )
        if not run.has_failed:
            self._refused_without_harm.update(refused)
        elif paths := [each for each in refused if each not in self._refused_without_harm]:
            return (
                f"on {side.name} it was stopped before it wrote {paths[-1]}; have it write to "
                "{out}, or allow that path with --may-write (may_write in matrix.yaml)"
            )
        return None


def _copied(folder: Path, copy: Path) -> Path:
    try:
        return Path(shutil.copytree(folder, copy, symlinks=True))
    except OSError as error:
        raise UsageError(f"{folder}: the checkpoint cannot be copied: {error}") from None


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
