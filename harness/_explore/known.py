"""Whether the catalogue already has a finding."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness._catalogue.repro import Repro
from harness._catalogue.triggers import Trigger
from harness._code.files import find_files
from harness._code.guards import Torch
from harness._code.names import spellings
from harness._code.patterns import fits
from harness._code.search import Search
from harness._code.triggers import touch_of
from harness._environments.interpreter import Interpreter
from harness._explore.drafts import run_across
from harness._explore.ranks import raised
from harness._explore.rules import Ending, Trial
from harness._explore.script import complaint
from harness._launch.job import job_for
from harness._rules.observation import Observation
from harness._rules.outcome import DECLARED_FAILURES, holding_symptom
from harness._runner.executor import Executor

_STEM = 5


class KnownRepros:
    """The catalogue. Its repros are run, since the ledger may lack either side."""

    def __init__(
        self, repros: Sequence[Repro], executor: Executor, sides: Sequence[Interpreter]
    ) -> None:
        self._repros = {repro.name: repro for repro in repros if _is_about_torch(repro)}
        self._executor = executor
        self._old, self._new = sides
        self._answers: dict[tuple[str, str], Ending] = {}

    def repro_for(self, trial: Trial, script: Path, failure: Observation) -> str | None:
        """Name a repro whose trigger fires on a trial's script, and that fails alike."""
        repros = sorted(self._repros.values(), key=lambda r: -_traits_in(_description(r), trial))
        same_error = [r for r in repros if _declares(r, trial, failure)]
        same_call = [r for r in repros if self.is_about(r.name, trial) and could_fail(r, trial)]
        triggers = [each for repro in (*same_error, *same_call) for each in repro.header.trigger]
        search = Search(find_files([script]), triggers)
        search.read_all()
        for repro in same_error:
            if touch_of(repro.header, search, Torch(None)) and self._is_new_too(repro, trial):
                return repro.name
        for repro in same_call:
            # A trigger about another call may fire on the lines that only make the inputs.
            about = tuple(each for each in repro.header.trigger if _is_about(each, trial))
            header = repro.header.model_copy(update={"trigger": about})
            if touch_of(header, search, Torch(None)) and self._ends_alike(repro, trial):
                return repro.name
        return None

    def is_about(self, name: str, trial: Trial) -> bool:
        return any(_is_about(trigger, trial) for trigger in self._repros[name].header.trigger)

    def _is_new_too(self, repro: Repro, trial: Trial) -> bool:
        """Tell whether a repro that declares a trial's error fails on the same sides."""
        after = self._answer(repro, self._new)
        if after and after.outcome == "right":
            return False
        before = None if trial.is_wrong_on_both else self._answer(repro, self._old)
        if before is None or before.outcome == "right":
            return True
        return before.outcome != trial.after.outcome

    def _ends_alike(self, repro: Repro, trial: Trial) -> bool:
        """Tell whether a repro fails as the trial does, and on the same sides."""
        after = self._answer(repro, self._new)
        if not (after and (after.is_like(trial.after) or _is_quoted(after, trial.after))):
            return False
        before = self._answer(repro, self._old)
        return before is None or before.is_like(after) == trial.is_wrong_on_both

    def _answer(self, repro: Repro, side: Interpreter) -> Ending | None:
        """Return how a repro ends, in the words for a case, or None if it cannot run."""
        key = repro.name, side.executable
        if side.unmet_requirement(repro.header):
            return None
        if key not in self._answers:
            endings = (self._run(repro, side.executable) for _ in range(repro.header.attempts))
            failures = (ending for ending in endings if ending.outcome != "right")
            self._answers[key] = next(failures, Ending(outcome="right"))
        return self._answers[key]

    def _run(self, repro: Repro, python: str) -> Ending:
        header = repro.header
        job = job_for(repro.file.path, header)
        if header.handoff:
            halves = header.handoff.write, header.handoff.read
            attempt = run_across(self._executor, self._old.executable, python, job, halves)
        else:
            attempt = self._executor.attempt(python, job, header, fresh=repro.needs_fresh)
        failures = attempt.observation.failures
        if attempt.outcome not in DECLARED_FAILURES or attempt.is_late:
            return Ending(outcome="right")
        if not (failures and failures[0].chain):
            return Ending(outcome="crashes" if failures else "hangs")
        error = failures[0].chain[0]
        if "AssertionError" in error.types:
            return Ending(outcome="wrong")
        return raised(error.types[0], error.message)


def _is_about_torch(repro: Repro) -> bool:
    """Tell whether a repro can be a finding. A caller's mistake may raise the same error."""
    return not repro.invalid and repro.header.kind in ("bug", "change")


def _is_about(trigger: Trigger, trial: Trial) -> bool:
    """Tell whether a trigger names a trial's call, a trait, or two of its `uses`."""
    return (
        _names(trigger, trial.call)
        or any(each.rpartition(".")[2] in trial.case.traits for each in _names_in(trigger))
        or sum(_names(trigger, name) for name in trial.case.uses) > 1
    )


def _declares(repro: Repro, trial: Trial, failure: Observation) -> bool:
    """Tell whether a repro's symptom is the trial's failure, and not just any failed assertion."""
    symptom = holding_symptom(failure, repro.header.failures)
    if symptom is None or trial.after.outcome != "wrong":
        return symptom is not None
    return bool(symptom.match and re.search(symptom.match, complaint(trial.call, trial.case)))


def could_fail(repro: Repro, trial: Trial) -> bool:
    """Tell whether a repro whose symptom does not hold for a trial may still have its failure."""
    header = repro.header
    if bool(header.handoff) != trial.case.handoff:
        return False
    if trial.after.outcome == "wrong":
        # One call can be wrong for many causes, and only the traits tell them apart.
        asserts = any(part.raises == "AssertionError" for part in header.symptom_parts)
        has_every_trait = _traits_in(repro.source, trial) == len(trial.case.traits)
        is_described = _singles_out(trial, repro) or _traits_in(_description(repro), trial) > 0
        is_related = has_every_trait and is_described
        return is_related and (asserts or trial.case.handoff)
    if trial.after.outcome != "raises":
        return False
    # A symptom may name one operator, where the same error is raised for many.
    error = trial.after.error.partition(":")[0]
    names_call = any(_names(trigger, trial.call) for trigger in header.trigger)
    has_error = any(part.raises == error for part in header.symptom_parts)
    return trial.case.handoff or (names_call and has_error)


def _is_quoted(error: Ending, other: Ending) -> bool:
    """Tell whether one exception's message is inside another's, as load_state_dict puts it."""
    message = error.reason.partition(": ")[2]
    return error.outcome == other.outcome == "raises" and bool(message) and message in other.reason


def _singles_out(trial: Trial, repro: Repro) -> bool:
    """Tell whether a repro names a call with certain arguments, or a plain call in its title."""
    word = trial.call.rpartition(".")[2].strip("_")
    if not trial.case.traits and re.search(rf"\b{word}(s|ed)?\b", repro.header.title):
        return True
    patterns = (each for trigger in repro.header.trigger for each in trigger.patterns)
    return any(_is_among(trial.call, each.names) for each in patterns if each.arguments)


def _names(trigger: Trigger, name: str) -> bool:
    return _is_among(name, _names_in(trigger))


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    return any(fits(each, spelling) for each in patterns for spelling in spellings(name))


def _names_in(trigger: Trigger) -> list[str]:
    return [name for pattern in trigger.patterns for name in pattern.names]


def _description(repro: Repro) -> str:
    """Return a repro's title and triggers, which say when it fails."""
    triggers = (" ".join((*each.uses, each.when or "")) for each in repro.header.trigger)
    passes = ("backward" for each in repro.header.trigger if each.gradient)
    return " ".join((repro.header.title, *triggers, *passes))


def _traits_in(text: str, trial: Trial) -> int:
    """Count the traits whose longest word, or its stem, is in a text."""
    words = (max(re.split(r"\W+", trait.lower()), key=len) for trait in trial.case.traits)
    return sum(word[:_STEM] in text.lower() for word in words)
