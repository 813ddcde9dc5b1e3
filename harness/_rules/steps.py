"""Which attempt comes next."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness._catalogue.header import Header, Remedy
from harness._rules import confirmation, proof
from harness._rules.attempts import Attempts
from harness._rules.baseline import Baseline, baseline_of, has
from harness._rules.late_failures import comparisons
from harness._rules.measurement import Measurement
from harness._rules.outcome import DECLARED_FAILURES, FAILURES
from harness._rules.records import BuildOutcome
from harness._rules.state import ReproState

_ATTEMPTS_AT_A_CANARY = 17  # So many miss a failure of one in four less than once in a hundred.
_ATTEMPTS_TO_COMPARE_RATES = 120  # Enough to tell one late failure in ten from none.
# Attempts that only add certainty stop when a measurement has taken this long.
_SECONDS_FOR_A_CANARY = 20
_SECONDS_FOR_CERTAINTY = 120


class Step(NamedTuple):
    """One attempt that is still needed."""

    environment: str
    fresh: bool = False  # False allows warm ranks, where the repro can use them.
    remedy: Remedy | None = None
    only_for_seeds: bool = False  # Forks with new hash seeds may stand in for fresh ranks.


def next_step(state: ReproState, environments: Iterable[str]) -> Step | None:
    """Return the next attempt that one of these environments needs, trying them in order.

    A new result can make an earlier environment need confirming too, since a flip has two sides.
    """
    steps = (_steps(state.measurements[name], state) for name in environments)
    return next(itertools.chain.from_iterable(steps), None)


def _steps(measurement: Measurement, state: ReproState) -> Iterator[Step]:
    """Yield the attempts that a measurement lacks, the most basic first."""
    name, header, trial = measurement.environment, state.repro.header, measurement.trial
    if measurement.build is None:
        return
    baseline, is_bisect = baseline_of(measurement, state), state.policy.mode == "bisect"
    # One wrong pass sends a bisection astray, and the repro may be a race that nobody knew of.
    wanted = max(header.attempts, proof.MIN_CLEAN_ATTEMPTS if is_bisect else 1)
    if not trial.total.is_cut_short:
        if _may_pass_only_on_warm_ranks(measurement, baseline, header):
            yield Step(name, fresh=True)
        has_other_seeds = trial.with_new_seeds or trial.fresh.attempts
        if header.ranks > 2 and _is_untried(measurement, baseline) and not has_other_seeds:
            yield Step(name, fresh=True, only_for_seeds=True)  # Two parents give only two seeds.
        yield from _first_steps(Step(name), trial, wanted)
        if _needs_a_hit_rate(measurement, baseline, state):
            # If warm and fresh ranks disagree, more of each tells whether that was only a race.
            yield Step(
                name, fresh=trial.ranks_disagree and trial.warm.attempts >= proof.MIN_CLEAN_ATTEMPTS
            )
        if confirmation.needs_fresh_attempt(measurement, baseline, header):
            yield Step(
                name,
                True,
                only_for_seeds=confirmation.lacks_only_seeds(measurement, baseline, header),
            )
        if trial.outcome == "passes" and _needs_more_passes(measurement, baseline, state):
            yield Step(name)
        has_time = trial.seconds < _SECONDS_FOR_CERTAINTY
        if has_time and trial.total.attempts < _ATTEMPTS_TO_COMPARE_RATES:
            compared = comparisons(state.measurements, state.policy)
            yield from (Step(name, each.fresh) for each in compared if each.lacks_attempts_on(name))
    for remedy in header.remedy if trial.outcome in DECLARED_FAILURES and not is_bisect else ():
        yield from _first_steps(Step(name, remedy=remedy), measurement.attempts_at(remedy), wanted)
        if confirmation.remedy_needs_fresh_attempt(measurement, remedy, baseline, header):
            yield Step(name, fresh=True, remedy=remedy)


def _first_steps(step: Step, attempts: Attempts, wanted: int) -> Iterator[Step]:
    """Yield a step if more attempts are needed to have an outcome at all."""
    total = attempts.total
    if total.is_cut_short:
        return
    if attempts.fresh.needs_a_retry:
        yield step._replace(fresh=True)
    is_short = total.attempts < wanted and not total.keeps_differing
    may_be_excused = total.may_be_chance and attempts.seconds < _SECONDS_FOR_CERTAINTY
    if is_short or total.needs_a_retry or may_be_excused:
        yield step


def _may_pass_only_on_warm_ranks(
    measurement: Measurement, baseline: Baseline, header: Header
) -> bool:
    """Tell whether a build that has only passed so far still needs a fresh attempt.

    Forks have two hash seeds between them, for all ranks and attempts, and skip native teardown.
    """
    trial = measurement.trial
    if not _is_untried(measurement, baseline):
        return False
    if not trial.fresh.attempts:
        return header.attempts > 1 or _is_compared_canary(measurement, baseline, header)
    return trial.fresh.attempts < header.attempts and trial.seconds < _SECONDS_FOR_CERTAINTY


def _is_untried(measurement: Measurement, baseline: Baseline) -> bool:
    """Tell whether the repro has neither failed in this run, nor been recorded on this build."""
    is_recorded = baseline.own and baseline.own.build == measurement.build
    return not measurement.trial.total.failures and not is_recorded


def _is_compared_canary(measurement: Measurement, baseline: Baseline, header: Header) -> bool:
    """Tell whether the repro is a canary, compared with a pass of another environment or build."""
    own = baseline.own
    is_own_build = own is not None and own is baseline.reference and own.build == measurement.build
    compared = [baseline.current] if is_own_build else [baseline.current, baseline.reference]
    return not header.symptom and has({"passes"}, compared)


def new_flips(measurement: Measurement, baseline: Baseline) -> list[BuildOutcome]:
    """Return the flips of which the ledger lacks one side or both."""
    flips = itertools.chain(*confirmation.flips_of(measurement, baseline))
    return [each for each in flips if not measurement.is_in_ledger or each in baseline.unrecorded]


def _needs_a_hit_rate(measurement: Measurement, baseline: Baseline, state: ReproState) -> bool:
    """Tell whether a failure must be repeated, to learn how many attempts a pass has to survive."""
    trial, total = measurement.trial, measurement.trial.total
    if trial.outcome not in FAILURES or trial.seconds >= _SECONDS_FOR_CERTAINTY:
        return False
    is_unknown = not measurement.is_in_ledger and state.repro.header.attempts == 1
    will_be_recorded = state.policy.is_recorded and is_unknown and trial.outcome == "reproduces"
    if not will_be_recorded and not has({"passes"}, new_flips(measurement, baseline)):
        return False
    if trial.ranks_disagree:
        fewest = min(trial.warm.attempts, trial.fresh.attempts)
        return (
            fewest < proof.MIN_CLEAN_ATTEMPTS and total.attempts < confirmation.ATTEMPTS_AT_A_RACE
        )
    recorded = baseline.own.attempts if baseline.own and measurement.is_in_ledger else 0
    needed = confirmation.ATTEMPTS_AT_A_RACE if total.is_race else proof.MIN_CLEAN_ATTEMPTS
    return max(total.attempts, recorded) < needed


def _needs_more_passes(measurement: Measurement, baseline: Baseline, state: ReproState) -> bool:
    if state.policy.mode == "bisect" and not proof.is_proven(measurement, baseline):
        return True
    clean, seconds = proof.clean_attempts(measurement, baseline), measurement.trial.seconds
    if failing := new_flips(measurement, baseline):
        # Match the failing side's attempts, so that a race which both sides have shows on both.
        fair = max(
            proof.attempts_to_prove(baseline.everything), *(each.attempts for each in failing)
        )
        if clean < fair and seconds < _SECONDS_FOR_CERTAINTY:
            return True
    is_cheap = clean < _ATTEMPTS_AT_A_CANARY and seconds < _SECONDS_FOR_A_CANARY
    is_canary = _is_compared_canary(measurement, baseline, state.repro.header)
    return proof.lacks_proof(measurement, baseline) or (is_canary and is_cheap)
