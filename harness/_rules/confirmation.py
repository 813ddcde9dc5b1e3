"""No flip by luck: which attempt a measurement still owes before it may be reported."""

from typing import NamedTuple

from harness._catalogue.header import Header, Remedy
from harness._rules.attempts import Trial
from harness._rules.baseline import History
from harness._rules.measurement import Measurement
from harness._rules.outcome import OBSERVED
from harness._rules.verdict import (
    MIN_ATTEMPTS_FOR_FIXED,
    attempts_for_fixed,
    attempts_to_catch,
    clean_attempts,
    has,
    is_flaky,
)


class Owed(NamedTuple):
    fresh: bool  # False leaves the choice of ranks to the caller.
    remedy: Remedy | None = None


def next_attempt(here: Measurement, history: History, header: Header) -> Owed | None:
    trial = here.trial
    if not trial.is_cut_short:
        if owed := _unfinished(trial, header):
            return owed
        if trial.fresh.attempts < _fresh_attempts_needed(here, history, header):
            return Owed(fresh=True)
        would_be_fixed = here.outcome == "passes" and has("reproduces", history.before)
        if would_be_fixed and clean_attempts(here, history) < attempts_for_fixed(history):
            return Owed(fresh=False)
    for remedy in header.remedy if here.outcome == "reproduces" else ():
        trial = here.remedies.get(remedy.key, Trial())
        if trial.is_cut_short:
            continue
        if owed := _unfinished(trial, header):
            return Owed(owed.fresh, remedy)
        recorded = history.own.remedies.get(remedy.key) if history.own else None
        if trial.outcome not in ("passes", recorded) and _wants_another_fresh(trial, header):
            return Owed(True, remedy)
    return None


def _unfinished(trial: Trial, header: Header) -> Owed | None:
    if trial.fresh.awaits_recurrence:
        return Owed(fresh=True)
    keeps_differing = (
        trial.outcome == "differs" and trial.total.differs > 1 and not trial.total.passes
    )
    if trial.warm.awaits_recurrence or (
        trial.total.attempts < header.attempts and not keeps_differing
    ):
        return Owed(fresh=False)
    return None


def _wants_another_fresh(trial: Trial, header: Header) -> bool:
    return trial.fresh.outcome != trial.outcome and trial.fresh.attempts < header.attempts


def _fresh_attempts_needed(here: Measurement, history: History, header: Header) -> int:
    outcome, trial = here.outcome, here.trial
    if history.own and history.own.outcome == outcome and not trial.ranks_disagree:
        return 0
    compared = [*history.before[-1:], *history.after[:1], *history.upgrades, history.reference]
    unlike = [s for s in compared if s and s.outcome in OBSERVED and s.outcome != outcome]
    if not unlike and outcome != "differs" and not is_flaky(here, history):
        return 0
    if outcome != "passes":
        # One fresh attempt that fails alike confirms it. A race gets a fair chance to.
        confirmed = trial.fresh.outcome == outcome
        return 0 if confirmed else max(header.attempts, MIN_ATTEMPTS_FOR_FIXED)
    # Fresh, because all forks of a parent share its hash seed and would miss a bug alike.
    ends_a_failure = any(s in history.before or s is history.reference for s in unlike)
    floor = MIN_ATTEMPTS_FOR_FIXED if ends_a_failure else 1
    return max(floor, header.attempts, attempts_to_catch(unlike))
