"""One job on two releases: which runs are made, and the result that they add up to."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness._base.files import shown
from harness._base.secrets import without_secrets
from harness._base.words import counted
from harness._jobs.failure import explain
from harness._jobs.known import JobCatalogue
from harness._jobs.rules.comparison import Comparison
from harness._jobs.rules.cost import Cost, Measure, costs_of
from harness._jobs.rules.judge import Training, describe, judge_training
from harness._jobs.rules.noise import Noise, Nudge, nudges
from harness._jobs.rules.result import JobResult, Resume, ResumeOutcome, ResumeProblem
from harness._jobs.rules.runs import JobRun, Process
from harness._jobs.rules.streams import notes_on_randomness
from harness._jobs.rules.trust import Installation, has_loaded
from harness._jobs.runner import JobRunner, Ran
from harness._jobs.settings import TrainingJob
from harness._report.progress import Progress
from harness._rules.printed_warnings import warning_key, warnings_in

_Resumed = tuple[ResumeOutcome, ResumeProblem | None]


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
        resumed = check.resuming() if job.resume else {}
    result = JobResult(
        name=job.name,
        command=job.run,
        current=old.name,
        environment=new.name,
        **training._asdict(),
        resume=Resume(forward=resumed["forward"][0], back=resumed["back"][0]) if resumed else None,
        resume_findings={way: finding for way, (_, finding) in resumed.items() if finding},
        costs=costs,
        touches=tuple(known.touched_by(check.processes_on_new, old, new)),
        warnings=tuple(check.new_warnings()),
        notes=tuple(check.notes()),
        logs=shown(folder),
    )
    return without_secrets(result, job.run, job.resume or "")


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
        is_16_bit = any(each.is_16_bit for each in reference.run.processes)
        small, *large = nudges(is_16_bit=is_16_bit)
        if unanswered := self._measure_noise(small):
            return unanswered
        new = self._train_on_new("as it is")
        if not new.untrusted and self._fails_only_at_exit(new):
            self._late_failures.append(f"once on {self._new.name}, {self._explained(new)[0]}")
            new = self._train_on_new("again, since a failure at exit can be chance")
        if new.untrusted:
            return Training("unanswered", new.untrusted)
        if self._is_worse(new):
            summary, *details = self._explained(new)
            return Training("fails", summary, details)
        training = judge_training(reference.run, self._nudged, new.run, self._names)
        if training.outcome == "diverges" and training.what != "learning rate":
            for nudge in large:
                if unanswered := self._measure_noise(nudge):
                    return unanswered
            training = judge_training(reference.run, self._nudged, new.run, self._names)
        return training

    def _train_on_new(self, purpose: str) -> Ran:
        self._on_new.append(ran := self._runner.train(self._new, purpose, keep=True))
        self.processes_on_new += ran.run.processes
        return ran

    def _measure_noise(self, nudge: Nudge) -> Training | None:
        """Run the old side with nudged weights. Return the answer if that run ends the check."""
        purpose = "confirming the difference" if self._nudged else "measuring its own noise"
        self._on_old.append(ran := self._runner.train(self._old, purpose, nudge=nudge.size))
        self._nudged.append((nudge, ran.run))
        return self._unanswered(ran)

    def _unanswered(self, ran: Ran) -> Training | None:
        """Return why a run on the old side leaves nothing to compare with, if it does."""
        if ran.untrusted:
            return Training("unanswered", ran.untrusted)
        if self._fails_only_at_exit(ran):
            self._late_failures.append(f"on {self._old.name}, {self._explained(ran)[0]}")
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

    def resuming(self) -> dict[str, _Resumed]:
        """Resume each side's checkpoint on the other, once the old side has resumed its own."""
        reference, last = self._on_old[0], self._on_new[-1:]
        if not last or last[0].untrusted:
            return dict.fromkeys(("forward", "back"), ("unanswered", None))
        if not reference.has_saved:
            return {"forward": self._not_saved(reference), "back": ("unanswered", None)}
        reference = self._runner.checkpoint(reference)
        control = self._runner.resume(self._old, reference)
        if finding := self._resume_problem(control, reference):
            reason = f"{self._old.name} does not resume its own checkpoint: {finding.reason}"
            own = ResumeProblem(reason=reason, details=finding.details)
            return {"forward": ("unanswered", own), "back": ("unanswered", None)}
        forward = self._resume(self._new, reference, control)
        is_saved = last[0].has_saved and not self._is_worse(last[0])
        back = self._resume(self._old, last[0], None) if is_saved else self._not_saved(last[0])
        return {"forward": forward, "back": back}

    def _not_saved(self, ran: Ran) -> _Resumed:
        reason = (
            f"in {counted(ran.run.steps, 'step')} on {ran.side.name} it did not save, in {{out}}, "
            "what the resume command reads"
        )
        return "unanswered", ResumeProblem(
            reason=reason + "; have it save sooner" * ran.run.was_stopped
        )

    def _resume(self, side: Installation, writer: Ran, control: Ran | None) -> _Resumed:
        ran = self._runner.resume(side, writer)
        self.processes_on_new += ran.run.processes if side is self._new else []
        if finding := self._resume_problem(ran, writer):
            return "unanswered" if ran.untrusted else "fails", finding
        if control and ran.run.steps < control.run.steps:
            steps = f"{counted(ran.run.steps, 'step')}, where {self._old.name} takes more"
            return "fails", ResumeProblem(reason=f"it loads, and then takes {steps}")
        # If the job differs from scratch too, that says nothing more about its checkpoint.
        noise = Noise(self._on_old[0].run, self._nudged)
        if control and not Comparison(noise, self._on_new[-1].run).first_difference():
            comparison = Comparison(noise, ran.run, control.run)
            if found := comparison.first_difference():
                summary, *details = describe(found, comparison, control.run, ran.run, self._names)
                reason = f"it loads, and then trains otherwise: {summary}"
                return "fails", ResumeProblem(reason=reason, details=tuple(details))
        return "passes", None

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
        yield from (f"at exit, {each}" for each in self._late_failures[:1])
        for new in self._on_new[-1:]:
            yield from notes_on_randomness(reference, new.run)
            if new.run.was_stopped:
                yield (
                    f"it was stopped after {counted(new.run.steps, 'step')}, so what it does only "
                    "later, such as a final save or evaluation, was not run"
                )
