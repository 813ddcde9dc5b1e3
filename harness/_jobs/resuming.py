"""Whether a job's checkpoints cross between two releases."""

from harness._base.words import counted
from harness._jobs.rules.judge import judge_job
from harness._jobs.rules.noise import Noise, Nudge, nudges
from harness._jobs.rules.result import ResumeOutcome, ResumeProblem
from harness._jobs.rules.runs import JobRun
from harness._jobs.rules.trust import Installation, has_loaded
from harness._jobs.runner import Ran
from harness._jobs.training import TrainingCheck, needs_confirming

_Resumed = tuple[ResumeOutcome, ResumeProblem | None]
_NOT_TRIED: _Resumed = "unanswered", None


class ResumeCheck:
    def __init__(self, training: TrainingCheck, *, diverges: bool) -> None:
        """Take the runs from scratch. `diverges` tells whether the job differs in those already."""
        self._training, self._diverges = training, diverges
        self._runner, self._old, self._new = training.runner, training.old, training.new

    def each_way(self) -> dict[str, _Resumed]:
        """Resume the old side's checkpoint on both sides, and then the new side's."""
        resumed: dict[str, _Resumed] = dict.fromkeys(("forward", "own", "back"), _NOT_TRIED)
        reference, last = self._training.on_old[0], self._training.on_new[-1:]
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
        resumed["forward"] = self._resume_and_compare(writer, control)
        if not last[0].has_saved or self._training.is_worse(last[0]):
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
        if finding := self._resume_problem(ran, writer):
            return ran, ("unanswered" if ran.untrusted else "fails", finding)
        if error := self._training.side_error(ran, [*self._training.on_old, control]):
            return ran, ("fails", ResumeProblem(reason=error[0], details=tuple(error[1:])))
        if control.run.steps and not ran.run.steps:
            return ran, ("fails", ResumeProblem(reason="it loads, and then takes no step"))
        if Noise(control.run, ()).first_nan(ran.run.series()):
            reason = "it loads, and then its loss or its weights are not finite"
            return ran, ("fails", ResumeProblem(reason=reason))
        return ran, ("passes", None) if ran.run.steps else _NOT_TRIED

    def _resume_and_compare(self, writer: Ran, control: Ran) -> _Resumed:
        ran, resumed = self._resume(self._new, writer, control)
        if resumed[1]:
            return resumed
        nudged: list[tuple[Nudge, JobRun]] = []
        small, *large = nudges(is_16_bit=control.run.is_16_bit)
        for group in ([small], large):
            nudged += [(n, self._runner.resume(self._old, writer, nudge=n).run) for n in group]
            training = judge_job(control.run, nudged, ran.run, self._training.names)
            if not needs_confirming(training):
                break
        if training.outcome == "agrees" and ran.run.steps:
            return "passes", None
        details = tuple(training.details)
        if training.outcome == "diverges" and not self._diverges:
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
        if ran.run.has_failed and not self._training.fails_only_at_exit(ran):
            summary, *details = self._training.explained(ran)
            return ResumeProblem(reason=summary, details=tuple(details))
        if not has_loaded(ran.run, str(writer.out), self._training.on_old[0].run):
            return ResumeProblem(reason="it read nothing from {saved}, and started from scratch")
        return None
