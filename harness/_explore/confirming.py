"""From a case that looks bad to a finding: repeat it, shrink it, look it up and confirm it."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from harness._base.errors import HarnessError
from harness._catalogue.header import Symptom
from harness._catalogue.repro import Repro
from harness._environments.interpreter import Interpreter
from harness._explore.drafts import run_script, symptom_in
from harness._explore.family import Drawn, Family
from harness._explore.known import KnownRepros
from harness._explore.ranks import Sides
from harness._explore.rules import Case, Ending, FoundFailure, Trial
from harness._launch.scratch import scratch_folder
from harness._rules.proof import attempts_at_rate
from harness._rules.rates import Rate
from harness._runner.executor import Executor

_SECONDS_TO_SHRINK = 8
_TRIES = 10  # To see a failure that may come and go. They miss one in two once in a thousand.
# A case that ends alike this often is steady. A race of one in two on both sides does so once in
# a million times, and once in a thousand if slow. After a crash or a hang the ranks start again.
_STEADY_RUNS, _STEADY_RUNS_IF_SLOW = 10, 5
# Otherwise the two sides' rates are compared after these many runs. Each time risks a false alarm.
_COMPARED_AFTER, _COMPARED_AFTER_IF_SLOW = (20, 40, 80), (20,)


class Suspect(NamedTuple):
    family: Family
    drawn: Drawn
    trial: Trial


class Confirmed(NamedTuple):
    finding: FoundFailure
    symptom: Symptom | None
    attempts: int  # That its draft needs to show the failure.


class Confirmer:
    def __init__(
        self, executor: Executor, sides: Sequence[Interpreter], repros: Sequence[Repro]
    ) -> None:
        self._executor = executor
        self._pythons = [side.executable for side in sides]
        self.warm = Sides(executor, self._pythons, fresh=False)
        self._fresh = Sides(executor, self._pythons, fresh=True)
        self.known = KnownRepros(repros, executor, sides)

    def close(self) -> None:
        self.warm.close()
        self._fresh.close()

    def confirm(self, suspect: Suspect, deadline: float) -> Confirmed | None:
        """Return a suspect's finding, or None if running the case again does not bear it out."""
        smallest = self._shrunk(suspect, min(deadline, time.monotonic() + _SECONDS_TO_SHRINK))
        # torch keeps caches, so a case may have failed only because of an earlier one.
        trial = next(filter(self.repeats_alone, dict.fromkeys((smallest, suspect.trial))), None)
        if trial is None:
            return None
        with scratch_folder() as folder:
            for _ in range(_tries_at(trial)):
                attempt = run_script(self._executor, self._pythons, trial, folder / "case.py")
                if attempt.outcome != "passes" and not attempt.is_late:
                    break
            else:
                return None
            if attempt.observation.trouble:
                raise HarnessError(attempt.observation.trouble)
            known_as = self.known.repro_for(trial, folder / "case.py", attempt.observation)
        if trial.after.outcome in ("hangs", "crashes"):
            after = trial.after.model_copy(update={"reason": attempt.reason})
            trial = trial.model_copy(update={"after": after})
        finding = FoundFailure(trial=trial, calls=(trial.call,), known_as=known_as)
        attempts = self._attempts_if_worse(trial) if finding.is_news else 1
        if attempts is None or (finding.is_news and not self._holds_when_fresh(trial, attempts)):
            return None
        return Confirmed(finding, symptom_in(attempt, trial), attempts)

    def repeats_alone(self, trial: Trial) -> bool:
        self.warm.restart(trial.case.ranks)
        return _repeats(self.warm, trial, _tries_at(trial))

    def _attempts_if_worse(self, trial: Trial) -> int | None:
        """Return how many attempts show the failure, or None unless TO has it more than FROM."""
        is_slow = {trial.before.outcome, trial.after.outcome} & {"hangs", "crashes"}
        steady_runs = _STEADY_RUNS_IF_SLOW if is_slow else _STEADY_RUNS
        compared_after = _COMPARED_AFTER_IF_SLOW if is_slow else _COMPARED_AFTER
        on_old = on_new = 0
        for runs in range(1, compared_after[-1] + 1):
            before, after = self.warm.run(trial.call, trial.case)
            on_old += before.outcome != trial.before.outcome
            on_new += after.is_like(trial.after)
            if (runs, on_old, on_new) == (steady_runs, 0, steady_runs):
                return 1
            if runs in compared_after:
                if Rate(on_new, runs).is_above(Rate(on_old, runs)):
                    return attempts_at_rate(on_new / runs / 2)  # Half, as the rate is rough.
                if on_new <= on_old:
                    break
        return None

    def _holds_when_fresh(self, trial: Trial, attempts: int) -> bool:
        """Run a case in new interpreters. They start slowly, so findings share them at first."""
        if _repeats(self._fresh, trial, attempts):
            return True
        self._fresh.restart(trial.case.ranks)
        return _repeats(self._fresh, trial, attempts)

    def _shrunk(self, suspect: Suspect, deadline: float) -> Trial:
        trials = {suspect.trial.case: suspect.trial}
        errors: list[HarnessError] = []

        def fails(case: Case) -> bool:
            if errors or time.monotonic() > deadline:
                return False
            try:
                endings = self.warm.run_unless_right(suspect.trial.call, case)
            except HarnessError as error:
                errors.append(error)
                return False
            if endings is None:
                return False
            trials[case] = _trial_of(suspect.trial, case, endings)
            return trials[case].ends_like(suspect.trial)

        smallest = suspect.family.shrink(suspect.drawn, fails)
        if errors:
            raise errors[0]
        return trials[smallest]


def _tries_at(trial: Trial) -> int:
    return _TRIES if trial.is_worse else 1


def _repeats(sides: Sides, trial: Trial, tries: int) -> bool:
    runs = (sides.run(trial.call, trial.case) for _ in range(tries))
    return any(_trial_of(trial, trial.case, endings).ends_like(trial) for endings in runs)


def _trial_of(earlier: Trial, case: Case, endings: tuple[Ending, Ending]) -> Trial:
    """Return a trial of an earlier one's call, with this case and its endings on FROM and TO."""
    before, after = endings
    return earlier.model_copy(update={"case": case, "before": before, "after": after})
