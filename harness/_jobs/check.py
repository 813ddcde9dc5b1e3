"""One job on two releases: which runs are made, and the result that they add up to."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness._base.files import shown
from harness._base.secrets import without_secrets
from harness._base.words import counted, first_few
from harness._jobs.failure import explain
from harness._jobs.known import JobCatalogue
from harness._jobs.rules.cost import Cost, Measure, costs_of
from harness._jobs.rules.failures import new_side_error, other_devices
from harness._jobs.rules.judge import Training, judge_job
from harness._jobs.rules.noise import Noise, Nudge, nudges
from harness._jobs.rules.result import JobResult, Resume, ResumeOutcome, ResumeProblem
from harness._jobs.rules.runs import JobRun, Process
from harness._jobs.rules.streams import notes_on_randomness
from harness._jobs.rules.trust import Installation, has_loaded
from harness._jobs.runner import JobRunner, Ran
from harness._jobs.settings import TrainingJob
from harness._report.progress import Progress
from harness._rules.diagnosis import one_line, where
from harness._rules.printed_warnings import warning_key, warnings_in

_Resumed = tuple[ResumeOutcome, ResumeProblem | None]
_NOT_TRIED: _Resumed = "unanswered", None


def check_job(
    job: TrainingJob,
    old: Installation,
    new: Installation,
    known: JobCatalogue,
    folder: Path,
    progress: Progress,
) -> JobResult:
    with contextlib.closing(JobRunner(job, (old, new), folder, known.watched, progress)) as runner:
        check = _Check(job, old, new, known, runner)
        training = check.training()
        costs = check.costs() if training.outcome in ("agrees", "diverges") else {}
        resumed = check.resuming(diverges=training.outcome == "diverges") if job.resume else {}
    result = JobResult(
        name=job.name,
        command=job.run,
        current=old.name,
        environment=new.name,
        **training._asdict(),
        resume=Resume(**{way: each[0] for way, each in resumed.items()}) if resumed else None,
        resume_findings={way: finding for way, (_, finding) in resumed.items() if finding},
        costs=costs,
        touches=tuple(known.touched_by(check.processes_on_new, old, new)),
        warnings=tuple(check.new_warnings()),
        notes=tuple(check.notes()),
        logs=shown(folder),
    )
    return without_secrets(result, job.run, job.resume or "")


def _needs_confirming(training: Training) -> bool:
    return training.outcome == "diverges" and training.what != "learning rate"


class _Check:
    def __init__(
        self,
        job: TrainingJob,
        old: Installation,
        new: Installation,
        known: JobCatalogue,
        runner: JobRunner,
    ) -> None:
        self._job, self._old, self._new = job, old, new
        self._known, self._runner = known, runner
        self._names = old.name, new.name
        self._on_old: list[Ran] = []
        self._on_new: list[Ran] = []
        self._nudged: list[tuple[Nudge, JobRun]] = []
        self._late_failures: list[str] = []
        self.processes_on_new: list[Process] = []

    def training(self) -> Training:
        self._on_old.append(reference := self._runner.train(self._old, "as it is", keep=True))
        if unanswered := self._unanswered(reference):
            return unanswered
        small, *large = nudges(is_16_bit=reference.run.is_16_bit)
        if unanswered := self._measure_noise(small):
            return unanswered
        new = self._train_on_new("as it is")
        if chance := None if new.untrusted else self._may_be_chance(new):
            new = self._train_on_new("again, since that failure can be chance")
        if new.untrusted:
            return Training("unanswered", new.untrusted)
        if problem := self._failure_on_new(new):
            return Training("fails", problem[0], problem[1:])
        self._late_failures += [f"once on {self._new.name}, {chance}"] if chance else []
        training = judge_job(reference.run, self._nudged, new.run, self._names)
        if _needs_confirming(training):
            for nudge in large:
                if unanswered := self._measure_noise(nudge):
                    return unanswered
            training = judge_job(reference.run, self._nudged, new.run, self._names)
        return training

    def _may_be_chance(self, ran: Ran) -> str | None:
        """Describe a failure of a kind that races cause too: at exit, or beside the main thread."""
        if self._fails_only_at_exit(ran):
            return f"at exit, {self._explained(ran)[0]}"
        return None if ran.run.has_failed else next(iter(self._side_error(ran)), None)

    def _failure_on_new(self, ran: Ran) -> list[str]:
        """Return a summary and the details of what fails only on the new side, if anything does."""
        if self._is_worse(ran):
            return self._explained(ran)
        devices = other_devices(self._on_old[0].run, ran.run, self._names)
        return [devices] if devices else self._side_error(ran)

    def _side_error(self, ran: Ran) -> list[str]:
        if not (error := new_side_error([each.run for each in self._on_old], ran.run)):
            return []
        summary = f"{error.where} raised {error.raised.types[0]}: {one_line(error.raised.message)}"
        return [*filter(None, (summary, where(error.raised.stack))), f"log: {shown(ran.log)}"]

    def _train_on_new(self, purpose: str) -> Ran:
        self._on_new.append(ran := self._runner.train(self._new, purpose, keep=True))
        self.processes_on_new += ran.run.processes
        return ran

    def _measure_noise(self, nudge: Nudge) -> Training | None:
        """Run the old side with nudged weights. Return the answer if that run ends the check."""
        purpose = "confirming the difference" if self._nudged else "measuring its own noise"
        self._on_old.append(ran := self._runner.train(self._old, purpose, nudge=nudge))
        self._nudged.append((nudge, ran.run))
        return self._unanswered(ran)

    def _unanswered(self, ran: Ran) -> Training | None:
        """Return why a run on the old side leaves nothing to compare with, if it does."""
        if ran.untrusted:
            return Training("unanswered", ran.untrusted)
        if self._fails_only_at_exit(ran):
            self._late_failures.append(f"on {self._old.name}, at exit, {self._explained(ran)[0]}")
        elif ran.run.has_failed:
            summary, *details = self._explained(ran)
            verb = "fails" if ran.run.processes else "does not start"
            again = " when it is run again" * (len(self._on_old) > 1)
            return Training(
                "unanswered", f"it {verb} on {self._old.name}{again}: {summary}", details
            )
        return None

    def _fails_only_at_exit(self, ran: Ran) -> bool:
        """Tell whether every rank finished its Python code, and the job then crashed or hung."""
        run = ran.run
        is_done = all(each.has_ended for each in run.trainers or run.processes)
        if not (run.has_failed and run.processes and is_done) or run.errors:
            return False
        cause = explain(run, ran.log)[1].cause
        return run.end == "hung" or bool(cause and cause.signal)

    def _is_worse(self, ran: Ran) -> bool:
        if self._fails_only_at_exit(ran):
            return not any(map(self._fails_only_at_exit, self._on_old))
        return ran.run.has_failed or ran.run.cut_short > self._on_old[0].run.cut_short

    def _explained(self, ran: Ran) -> list[str]:
        lines, report = explain(ran.run, ran.log)
        touched = list(self._known.touched_by(ran.run.processes, self._old, self._new))
        known = self._known.like(report, touched, ran.side) if ran.run.processes else ()
        return [*filter(None, lines), *known, f"log: {shown(ran.log)}"]

    def costs(self) -> dict[Measure, Cost]:
        def measured(on_new: Sequence[Ran]) -> dict[Measure, Cost]:
            old, new = ([each.run for each in side] for side in (self._on_old, on_new))
            return costs_of(old, new, self._job.max_slowdown, self._job.max_memory_growth)

        first = measured(self._on_new[-1:])
        if not any(cost.is_over_limit for cost in first.values()):
            return first
        # Other work on the machine can double a step's time, so the better of two runs counts.
        again = self._runner.train(self._new, "confirming its cost")
        second = measured([again])
        return {m: min(c, second.get(m, c), key=lambda each: each.ratio) for m, c in first.items()}

    def resuming(self, *, diverges: bool) -> dict[str, _Resumed]:
        """Resume the old side's checkpoint on both sides, and then the new side's."""
        resumed: dict[str, _Resumed] = dict.fromkeys(("forward", "own", "back"), _NOT_TRIED)
        reference, last = self._on_old[0], self._on_new[-1:]
        if not last or last[0].untrusted:
            return resumed
        if not reference.has_saved:
            return {**resumed, "forward": self._not_saved(reference)}
        writer = self._runner.checkpoint(reference)
        control = self._runner.resume(self._old, writer)
        if finding := self._resume_problem(control, writer):
            reason = f"{self._old.name} does not resume its own checkpoint: {finding.reason}"
            own = ResumeProblem(reason=reason, details=finding.details)
            return {**resumed, "forward": ("unanswered", own)}
        resumed["forward"] = self._resume_and_compare(writer, control, diverges=diverges)
        if not last[0].has_saved or self._is_worse(last[0]):
            return {**resumed, "own": self._not_saved(last[0])}
        writer = self._runner.checkpoint(last[0])
        for way, side in (("own", self._new), ("back", self._old)):
            resumed[way] = self._resume(side, writer, control)[1]
        return resumed

    def _not_saved(self, ran: Ran) -> _Resumed:
        reason = (
            f"in {counted(ran.run.steps, 'step')} on {ran.side.name} it did not save, in {{out}}, "
            "what the resume command reads"
        )
        return "unanswered", ResumeProblem(
            reason=reason + "; have it save sooner" * ran.run.was_stopped
        )

    def _resume(self, side: Installation, writer: Ran, control: Ran) -> tuple[Ran, _Resumed]:
        """Resume a checkpoint, and judge only whether it loads and trains on."""
        ran = self._runner.resume(side, writer)
        self.processes_on_new += ran.run.processes if side is self._new else []
        if finding := self._resume_problem(ran, writer):
            return ran, ("unanswered" if ran.untrusted else "fails", finding)
        if control.run.steps and not ran.run.steps:
            return ran, ("fails", ResumeProblem(reason="it loads, and then takes no step"))
        if Noise(control.run, ()).first_nan(ran.run.series()):
            reason = "it loads, and then its loss or its weights are not finite"
            return ran, ("fails", ResumeProblem(reason=reason))
        return ran, ("passes", None) if ran.run.steps else _NOT_TRIED

    def _resume_and_compare(self, writer: Ran, control: Ran, *, diverges: bool) -> _Resumed:
        """Resume on the new side. `diverges` tells whether the job differs from scratch too."""
        ran, resumed = self._resume(self._new, writer, control)
        if resumed[1]:
            return resumed
        nudged: list[tuple[Nudge, JobRun]] = []
        small, *large = nudges(is_16_bit=control.run.is_16_bit)
        for group in ([small], large):
            nudged += [(n, self._runner.resume(self._old, writer, nudge=n).run) for n in group]
            training = judge_job(control.run, nudged, ran.run, self._names)
            if not _needs_confirming(training):
                break
        if training.outcome == "agrees" and ran.run.steps:
            return "passes", None
        details = tuple(training.details)
        if training.outcome == "diverges" and not diverges:
            reason = f"it loads, and then goes on otherwise: {training.reason}"
            return "fails", ResumeProblem(reason=reason, details=details)
        if training.outcome == "diverges":
            reason, details = "it differs after resuming, but it does so from scratch too", ()
        elif not ran.run.steps:
            reason, details = "it takes no step after its checkpoint; have it save sooner", ()
        else:
            reason = training.reason
        return "unanswered", ResumeProblem(reason=reason, details=details)

    def _resume_problem(self, ran: Ran, writer: Ran) -> ResumeProblem | None:
        if ran.untrusted:
            return ResumeProblem(reason=ran.untrusted)
        if ran.run.has_failed and not self._fails_only_at_exit(ran):
            summary, *details = self._explained(ran)
            return ResumeProblem(reason=summary, details=tuple(details))
        if not has_loaded(ran.run, str(writer.out), self._on_old[0].run):
            return ResumeProblem(reason="it read nothing from {saved}, and started from scratch")
        return None

    def new_warnings(self) -> list[str]:
        old = {warning_key(w) for ran in self._on_old for w in warnings_in(ran.run.output, None)}
        new = [w for ran in self._on_new[-1:] for w in warnings_in(ran.run.output)]
        return [warning for warning in new if warning_key(warning) not in old]

    def notes(self) -> Iterator[str]:
        reference = self._on_old[0].run
        yield from self._late_failures[:1]
        for new in self._on_new[-1:]:
            yield from notes_on_randomness(reference, new.run)
            if refused := first_few(new.refused, 3):
                yield f"it was not let to write {refused}, and went on; --may-write allows a path"
            if new.run.was_stopped:
                yield (
                    "we stopped it, so what it does only "
                    "later, such as a final save or evaluation, was not run"
                )
