"""Which attempt comes next, and whether a flip has been confirmed on fresh ranks."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from harness._catalogue.header import Header, Remedy
from harness._rules.attempts import Attempts
from harness._rules.baseline import Baseline, baseline_of, has
from harness._rules.measurement import Measurement
from harness._rules.outcome import OBSERVED
from harness._rules.proof import (
    MIN_CLEAN_ATTEMPTS,
    attempts_to_catch,
    attempts_to_prove,
    is_proven,
    lacks_proof,
)
from harness._rules.records import BuildOutcome
from harness._rules.state import ReproState
from harness._rules.verdict import is_flaky


class Step(NamedTuple):
    """One attempt that is still needed."""

    environment: str
    fresh: bool = False  # False allows warm ranks, where the repro can use them.
    remedy: Remedy | None = None


def next_step(state: ReproState, environments: Iterable[str]) -> Step | None:
    """Return the next attempt that one of these environments needs, trying them in order.

    A new result can make an earlier environment need confirming too, since a flip has two sides.
    """
    steps = (_steps(state.measurements[name], state) for name in environments)
    return next(itertools.chain.from_iterable(steps), None)


def unconfirmed(state: ReproState, baselines: Mapping[str, Baseline]) -> list[str]:
    """Name the environments whose change is not confirmed, and the passes that would end those."""
    run, header = state.measurements, state.repro.header
    names = [name for name, each in run.items() if is_unconfirmed(each, baselines[name], header)]
    doubted = [state.measured_on(run[name].platform).get(name) for name in names]
    failures = [record for record in doubted if record and record.outcome != "passes"]
    return names + [
        name
        for name, baseline in baselines.items()
        if name not in names and run[name].outcome == "passes"
        if not has("passes", [baseline.own])
        and any(each in failures for each in (*baseline.before[-1:], baseline.reference))
    ]


def is_unconfirmed(measurement: Measurement, baseline: Baseline, header: Header) -> bool:
    """Tell whether it shows a change that fresh ranks have yet to repeat."""
    return _needs_fresh_attempt(measurement, baseline, header) or any(
        _remedy_needs_fresh_attempt(measurement, remedy, baseline, header)
        for remedy in header.remedy
        if remedy.key in measurement.remedies
    )


def _steps(measurement: Measurement, state: ReproState) -> Iterator[Step]:
    """Yield the attempts that a measurement lacks, the most basic first."""
    name, header = measurement.environment, state.repro.header
    if measurement.build is None:
        return
    is_bisect = state.policy.mode == "bisect"
    # One wrong pass sends a bisection astray, and the repro may be a race that nobody knew of.
    wanted = max(header.attempts, MIN_CLEAN_ATTEMPTS if is_bisect else 1)
    yield from _first_steps(Step(name), measurement.trial, wanted)
    baseline = baseline_of(measurement, state)
    can_go_on = not measurement.trial.total.is_cut_short
    if can_go_on and _needs_fresh_attempt(measurement, baseline, header):
        yield Step(name, fresh=True)
    unproven = measurement.outcome == "passes" and not is_proven(measurement, baseline)
    if unproven if is_bisect else lacks_proof(measurement, baseline):
        yield Step(name)
    for remedy in header.remedy if measurement.outcome == "reproduces" and not is_bisect else ():
        yield from _first_steps(Step(name, remedy=remedy), measurement.attempts_at(remedy), wanted)
        if _remedy_needs_fresh_attempt(measurement, remedy, baseline, header):
            yield Step(name, fresh=True, remedy=remedy)


def _first_steps(step: Step, attempts: Attempts, wanted: int) -> Iterator[Step]:
    """Yield a step if more attempts are needed to have an outcome at all."""
    total = attempts.total
    if total.is_cut_short:
        return
    if attempts.fresh.may_be_chance:
        yield step._replace(fresh=True)
    if attempts.warm.may_be_chance or (total.attempts < wanted and not total.keeps_differing):
        yield step


def _needs_fresh_attempt(measurement: Measurement, baseline: Baseline, header: Header) -> bool:
    outcome, trial, own = measurement.outcome, measurement.trial, baseline.own
    is_in_ledger = own and own.outcome == outcome and not trial.ranks_disagree
    if is_in_ledger or outcome not in OBSERVED:
        return False
    earlier = [*baseline.before[-1:], baseline.reference, baseline.current, own]
    later = [*baseline.after[:1], *baseline.upgrades]

    def unlike(compared: Sequence[BuildOutcome | None]) -> list[BuildOutcome]:
        return [each for each in compared if each and each.outcome in OBSERVED - {outcome}]

    flips = unlike(earlier + later)
    if not flips and outcome != "differs" and not is_flaky(measurement, baseline):
        return False
    if outcome != "passes":
        # One fresh attempt that fails alike confirms it. A race gets a fair chance to.
        needed = 0 if trial.fresh.outcome == outcome else max(header.attempts, MIN_CLEAN_ATTEMPTS)
    elif unlike(earlier):
        needed = max(header.attempts, attempts_to_prove(baseline.everything))
    else:
        needed = max(header.attempts, attempts_to_catch(flips))
    return trial.fresh.attempts < needed


def _remedy_needs_fresh_attempt(
    measurement: Measurement, remedy: Remedy, baseline: Baseline, header: Header
) -> bool:
    """Tell whether a remedy fails in a way that neither the ledger nor fresh ranks have shown."""
    attempts = measurement.attempts_at(remedy)
    recorded = baseline.own.remedies.get(remedy.key) if baseline.own else None
    return (
        attempts.outcome not in ("passes", recorded, attempts.fresh.outcome)
        and attempts.fresh.attempts < header.attempts
        and not attempts.total.is_cut_short
    )
