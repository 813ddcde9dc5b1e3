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
from harness._explore.rules import Case, FoundFailure, Trial
from harness._explore.sides import Sides
from harness._launch.scratch import scratch_folder
from harness._runner.executor import Executor

_SECONDS_TO_SHRINK = 8
# A race of one in two looks like a regression this often in a row once in a million times.
_REPEATS = 10
_REPEATS_IF_SLOW = 2  # For a crash or a hang, after which the ranks start again.


class Suspect(NamedTuple):
    family: Family
    drawn: Drawn
    trial: Trial


class Confirmed(NamedTuple):
    finding: FoundFailure
    symptom: Symptom | None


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
        """Return a suspect's finding, or None if it does not end the same way each time."""
        if not self.repeats_alone(suspect.trial):
            return None
        trial = self._shrunk(suspect, min(deadline, time.monotonic() + _SECONDS_TO_SHRINK))
        # torch keeps caches, so a smaller case may have failed only because of an earlier one.
        if trial.case != suspect.trial.case and not self.repeats_alone(trial):
            trial = suspect.trial
        with scratch_folder() as folder:
            attempt = run_script(self._executor, self._pythons, trial, folder / "case.py")
            if attempt.outcome == "passes" or attempt.is_late:
                return None
            if attempt.observation.trouble:
                raise HarnessError(attempt.observation.trouble)
            known_as = self.known.repro_for(trial, folder / "case.py", attempt.observation)
        if trial.after.outcome in ("hangs", "crashes"):
            after = trial.after.model_copy(update={"reason": attempt.reason})
            trial = trial.model_copy(update={"after": after})
        finding = FoundFailure(trial=trial, calls=(trial.call,), known_as=known_as)
        if finding.is_news and not (self._is_steady(trial) and self._holds_when_fresh(trial)):
            return None
        return Confirmed(finding, symptom_in(attempt, trial))

    def repeats_alone(self, trial: Trial) -> bool:
        self.warm.restart(trial.case.ranks)
        return _again(self.warm, trial, trial.case).ends_like(trial)

    def _is_steady(self, trial: Trial) -> bool:
        is_slow = {trial.before.outcome, trial.after.outcome} & {"hangs", "crashes"}
        repeats = range(_REPEATS_IF_SLOW if is_slow else _REPEATS)
        return all(_again(self.warm, trial, trial.case).ends_like(trial) for _ in repeats)

    def _holds_when_fresh(self, trial: Trial) -> bool:
        """Run it in new interpreters. They are slow to start, so findings share them at first."""
        if _again(self._fresh, trial, trial.case).ends_like(trial):
            return True
        self._fresh.restart(trial.case.ranks)
        return _again(self._fresh, trial, trial.case).ends_like(trial)

    def _shrunk(self, suspect: Suspect, deadline: float) -> Trial:
        trials = {suspect.trial.case: suspect.trial}
        errors: list[HarnessError] = []

        def fails(case: Case) -> bool:
            if errors or time.monotonic() > deadline:
                return False
            try:
                trials[case] = _again(self.warm, suspect.trial, case)
            except HarnessError as error:
                errors.append(error)
                return False
            return trials[case].ends_like(suspect.trial)

        smallest = suspect.family.shrink(suspect.drawn, fails)
        if errors:
            raise errors[0]
        return trials[smallest]


def _again(sides: Sides, trial: Trial, case: Case) -> Trial:
    before, after = sides.run(trial.call, case)
    return trial.model_copy(update={"case": case, "before": before, "after": after})
