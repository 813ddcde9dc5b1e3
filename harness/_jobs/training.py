"""The runs of a job from scratch on two releases, and what they show."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from harness._base.files import shown
from harness._base.words import first_few
from harness._calls.recording import Recording
from harness._jobs.failure import explain
from harness._jobs.rules.cost import Cost, Measure, costs_of
from harness._jobs.rules.failures import new_side_error, other_devices
from harness._jobs.rules.judge import Training, judge_job
from harness._jobs.rules.noise import Nudge, nudges
from harness._jobs.rules.result import Touched
from harness._jobs.rules.runs import JobRun
from harness._jobs.rules.streams import notes_on_randomness
from harness._jobs.rules.trust import Installation
from harness._jobs.runner import JobRunner, Ran
from harness._jobs.settings import TrainingJob
from harness._jobs.touches import breaks_in, touched_by
from harness._match.known import KnownFailures
from harness._rules.diagnosis import one_line, where
from harness._rules.printed_warnings import warning_key, warnings_in


def needs_confirming(training: Training) -> bool:
    """Tell whether rounding could explain a difference, so that larger nudges must be tried."""
    return training.outcome == "diverges" and training.what != "learning rate"


class TrainingCheck:
    """Makes the runs from scratch, and keeps them for the checks of cost and of resuming."""

    def __init__(
        self,
        job: TrainingJob,
        old: Installation,
        new: Installation,
        known: KnownFailures,
        runner: JobRunner,
        recording: Recording | None = None,
    ) -> None:
        self._job, self.old, self.new = job, old, new
        self._known, self.runner, self._recording = known, runner, recording
        self._recorded: Ran | None = None
        self.names = old.name, new.name
        self.on_old: list[Ran] = []
        self.on_new: list[Ran] = []
        self._nudged: list[tuple[Nudge, JobRun]] = []
        self._late_failures: list[str] = []

    def training(self) -> Training:
        self.on_old.append(reference := self._reference())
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
        self._late_failures += [f"once on {self.new.name}, {chance}"] if chance else []
        training = judge_job(reference.run, self._nudged, new.run, self.names)
        if needs_confirming(training):
            for nudge in large:
                if unanswered := self._measure_noise(nudge):
                    return unanswered
            training = judge_job(reference.run, self._nudged, new.run, self.names)
        if training.outcome == "agrees" and (once := self.side_error(self.on_new[0], self.on_old)):
            reason = f"in one of two runs on {self.new.name}, {once[0]}"
            return Training("unanswered", reason, once[1:], losses=training.losses)
        return training

    def _reference(self) -> Ran:
        """Make the run that the others are held against.

        Recording changes no number, so that run records. But compiled code runs as written there,
        and a job may fail over being watched. Such a job is run again.
        """
        if self._recording:
            self._recorded = ran = self.runner.record(self.old, self._recording)
            is_changed = ran.run.has_failed or self._recording.compiled_in()
            if ran.untrusted or not (ran.run.processes and is_changed):
                return ran
            self.runner.forget()
        return self.runner.train(self.old, "as it is", keep=True)

    @cached_property
    def touches(self) -> list[Touched]:
        lines = self._recording.lines_run() if self._recording else {}
        return list(touched_by(self.on_old[0].run, lines, self._known, self.old, self.new))

    def _may_be_chance(self, ran: Ran) -> str | None:
        """Describe a failure of a kind that races cause too: at exit, or beside the main thread."""
        if self.fails_only_at_exit(ran):
            return f"at exit, {self.explained(ran)[0]}"
        return None if ran.run.has_failed else next(iter(self.side_error(ran, self.on_old)), None)

    def _failure_on_new(self, ran: Ran) -> list[str]:
        """Return a summary and the details of what fails only on the new side, if anything does."""
        if self.is_worse(ran):
            return self.explained(ran)
        devices = other_devices(self.on_old[0].run, ran.run, self.names)
        return [devices] if devices else self.side_error(ran, self.on_old)

    def side_error(self, ran: Ran, on_old: Sequence[Ran]) -> list[str]:
        """Describe an uncaught exception of a kind that none of these runs had, if there is one."""
        if not (error := new_side_error([each.run for each in on_old], ran.run)):
            return []
        summary = f"{error.where} raised {error.raised.types[0]}: {one_line(error.raised.message)}"
        return [*filter(None, (summary, where(error.raised.stack))), f"log: {shown(ran.log)}"]

    def _train_on_new(self, purpose: str) -> Ran:
        self.on_new.append(ran := self.runner.train(self.new, purpose, keep=True))
        return ran

    def _measure_noise(self, nudge: Nudge) -> Training | None:
        """Run the old side with nudged weights. Return the answer if that run ends the check."""
        purpose = "confirming the difference" if self._nudged else "measuring its own noise"
        self.on_old.append(ran := self.runner.train(self.old, purpose, nudge=nudge))
        self._nudged.append((nudge, ran.run))
        return self._unanswered(ran)

    def _unanswered(self, ran: Ran) -> Training | None:
        """Return why a run on the old side leaves nothing to compare with, if it does."""
        if ran.untrusted:
            return Training("unanswered", ran.untrusted)
        if self.fails_only_at_exit(ran):
            self._late_failures.append(f"on {self.old.name}, at exit, {self.explained(ran)[0]}")
        elif ran.run.has_failed:
            summary, *details = self.explained(ran)
            verb = "fails" if ran.run.processes else "does not start"
            again = " when it is run again" * (len(self.on_old) > 1)
            return Training(
                "unanswered", f"it {verb} on {self.old.name}{again}: {summary}", details
            )
        return None

    def fails_only_at_exit(self, ran: Ran) -> bool:
        """Tell whether every rank finished its Python code, and the job then crashed or hung."""
        run = ran.run
        is_done = all(each.has_ended for each in run.trainers or run.processes)
        if not (run.has_failed and run.processes and is_done) or run.errors:
            return False
        cause = explain(run, ran.log)[1].cause
        return run.end == "hung" or bool(cause and cause.signal)

    def is_worse(self, ran: Ran) -> bool:
        if self.fails_only_at_exit(ran):
            return not any(map(self.fails_only_at_exit, self.on_old))
        return ran.run.has_failed or ran.run.cut_short > self.on_old[0].run.cut_short

    def explained(self, ran: Ran) -> list[str]:
        lines, report = explain(ran.run, ran.log)
        breaks = {each.repro for each in self.touches if each.effect in ("breaks", "refused")}
        breaks |= breaks_in(report, self._known, self.old, self.new)
        matches = self._known.fitting(report, breaks, ran.side) if ran.run.processes else ()
        known = self._known.described(matches, ran.side)
        return [*filter(None, lines), *known, f"log: {shown(ran.log)}"]

    def costs(self) -> dict[Measure, Cost]:
        def measured(on_new: Sequence[Ran]) -> dict[Measure, Cost]:
            on_old = [each for each in self.on_old if each is not self._recorded]  # It was slowed.
            old, new = ([each.run for each in side] for side in (on_old, on_new))
            return costs_of(old, new, self._job.max_slowdown, self._job.max_memory_growth)

        first = measured(self.on_new[-1:])
        if not any(cost.is_over_limit for cost in first.values()):
            return first
        # Other work on the machine can double a step's time, so the better of two runs counts.
        again = self.runner.train(self.new, "confirming its cost")
        second = measured([again])
        return {m: min(c, second.get(m, c), key=lambda each: each.ratio) for m, c in first.items()}

    def new_warnings(self) -> list[str]:
        old = {warning_key(w) for ran in self.on_old for w in warnings_in(ran.run.output, None)}
        new = [w for ran in self.on_new[-1:] for w in warnings_in(ran.run.output)]
        return [warning for warning in new if warning_key(warning) not in old]

    def notes(self) -> Iterator[str]:
        reference = self.on_old[0].run
        yield from self._late_failures[:1]
        for new in self.on_new[-1:]:
            yield from notes_on_randomness(reference, new.run)
            if refused := first_few(new.refused, 3):
                yield f"it was not let to write {refused}, and went on; --may-write allows a path"
            if new.run.was_stopped:
                yield (
                    "we stopped it, so what it does only "
                    "later, such as a final save or evaluation, was not run"
                )
