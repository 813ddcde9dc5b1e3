"""The verdict, the change and the exit status: pure functions of a measurement and its history."""

import math
from collections.abc import Iterable
from typing import Literal

from harness._rules.baseline import History
from harness._rules.measurement import Measurement
from harness._rules.outcome import OBSERVED, Outcome
from harness._store.ledger_file import Sighting

Verdict = Literal[
    "regressed",
    "reproduces",
    "fixed",
    "unaffected",
    "unproven",
    "flaky",
    "changed",
    "skipped",
    "error",
]
Change = Literal["worse", "better", "missing", "new", "same"]

MIN_ATTEMPTS_FOR_FIXED = 5
_CHANCE_OF_MISSING = 0.01


def attempts_to_catch(sightings: Iterable[Sighting]) -> int:
    """How many attempts would miss the rarest of these failures less than once in a hundred."""
    rates = [
        s.hits / s.attempts
        for s in sightings
        if s.outcome == "reproduces" and s.hits < s.attempts and s.hits
    ]
    return math.floor(math.log(_CHANCE_OF_MISSING, 1 - min(rates))) + 1 if rates else 1


def attempts_for_fixed(history: History) -> int:
    return max(MIN_ATTEMPTS_FOR_FIXED, attempts_to_catch(history.before))


def clean_attempts(here: Measurement, history: History) -> int:
    """Of this run or, if there were more, of the run that recorded this build as passing."""
    own, now = history.own, here.trial.total.passes
    if own and (own.outcome, own.build) == ("passes", here.build):
        return max(now, own.attempts)
    return now


def first_fix(here: Measurement, history: History) -> str | None:
    if here.outcome != "reproduces":
        return None
    needed = max(MIN_ATTEMPTS_FOR_FIXED, attempts_to_catch(history.everything))
    fixes = (s for s in history.after if s.outcome == "passes" and s.attempts >= needed)
    return next((str(sighting.release) for sighting in fixes), None)


def is_flaky(here: Measurement, history: History) -> bool:
    return here.trial.ranks_disagree or (
        here.outcome == "passes"
        and any(s.outcome == "reproduces" and s.build == here.build for s in history.everything)
    )


def verdict_of(here: Measurement, history: History, *, is_canary: bool) -> Verdict:
    outcome = here.outcome
    if outcome == "skipped" or outcome == "error":
        return outcome
    if is_flaky(here, history):
        return "flaky"
    if outcome == "differs":
        return "changed"
    if outcome == "reproduces":
        return "regressed" if has("passes", history.before) else "reproduces"
    if has("reproduces", history.before):
        # Too few attempts are left only where an environment was freed before they could be made.
        return (
            "fixed" if clean_attempts(here, history) >= attempts_for_fixed(history) else "unproven"
        )
    return "unaffected" if is_canary or has("reproduces", history.everything) else "unproven"


def change_of(here: Measurement, history: History) -> Change:
    """Before `accept` is applied."""
    outcome, reference = here.trial.confirmed_outcome, history.reference
    if outcome == "error" or history.reference_is_stale:
        return "missing"
    if reference is None:
        return "new"
    if reference.outcome not in OBSERVED:
        return "same"
    if outcome == "skipped":
        return "missing"
    if outcome == "passes":
        return "same" if reference.outcome == "passes" or is_flaky(here, history) else "better"
    if outcome != reference.outcome:
        return "worse"
    stopped = set(remedies_that_stopped_passing(here, history).values())
    return "worse" if stopped & OBSERVED else "missing" if stopped else "same"


def remedies_that_stopped_passing(here: Measurement, history: History) -> dict[str, Outcome]:
    passed = history.reference.remedies if history.reference else {}
    return {
        key: trial.confirmed_outcome
        for key, trial in here.remedies.items()
        if passed.get(key) == "passes" and trial.confirmed_outcome != "passes"
    }


def exit_status(
    results: Iterable[tuple[Outcome, Change]], *, strict: bool, is_whole: bool = True
) -> int:
    pairs = list(results)
    changes = {change for _, change in pairs}
    if "worse" in changes or (strict and "better" in changes):
        return 1
    if "missing" in changes or not is_whole or all(outcome == "skipped" for outcome, _ in pairs):
        return 3
    return 0


def has(outcome: Outcome, sightings: Iterable[Sighting]) -> bool:
    return any(sighting.outcome == outcome for sighting in sightings)
