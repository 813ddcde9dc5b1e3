"""Whether a flip has been confirmed on fresh ranks."""

from collections.abc import Mapping

from harness._catalogue.header import Header, Remedy
from harness._rules.baseline import Baseline, has
from harness._rules.measurement import Measurement
from harness._rules.outcome import OBSERVED
from harness._rules.proof import (
    MIN_CLEAN_ATTEMPTS,
    attempts_to_catch,
    attempts_to_prove,
)
from harness._rules.records import BuildOutcome
from harness._rules.state import ReproState
from harness._rules.verdict import is_flaky

ATTEMPTS_AT_A_RACE = 30


def unconfirmed(state: ReproState, baselines: Mapping[str, Baseline]) -> list[str]:
    """Name the environments with an unconfirmed change, or a pass after such a failure."""
    run, header = state.measurements, state.repro.header
    names = [name for name, each in run.items() if is_unconfirmed(each, baselines[name], header)]
    doubted = [state.measured_on(run[name].platform).get(name) for name in names]
    failures = [record for record in doubted if record and record.outcome != "passes"]
    return names + [
        name
        for name, baseline in baselines.items()
        if name not in names and run[name].outcome == "passes"
        if not has({"passes"}, [baseline.own])
        and any(each in failures for each in (*baseline.before[-1:], baseline.reference))
    ]


def is_unconfirmed(measurement: Measurement, baseline: Baseline, header: Header) -> bool:
    """Tell whether a measurement shows a change that fresh ranks have yet to repeat."""
    return needs_fresh_attempt(measurement, baseline, header) or any(
        remedy_needs_fresh_attempt(measurement, remedy, baseline, header)
        for remedy in header.remedy
        if remedy.key in measurement.remedies
    )


def flips_of(measurement: Measurement, baseline: Baseline) -> tuple[list[BuildOutcome], ...]:
    """Return the neighbouring outcomes that differ from a measurement's: earlier, then later."""
    earlier = [*baseline.before[-1:], baseline.reference, baseline.current, baseline.own]
    later = [*baseline.after[:1], *baseline.upgrades]
    others = OBSERVED - {measurement.outcome}
    return tuple([r for r in side if r and r.outcome in others] for side in (earlier, later))


def needs_fresh_attempt(measurement: Measurement, baseline: Baseline, header: Header) -> bool:
    outcome, trial, own = measurement.outcome, measurement.trial, baseline.own
    if outcome not in OBSERVED or (own and own.outcome == outcome and not trial.ranks_disagree):
        return False
    earlier, later = flips_of(measurement, baseline)
    if not (earlier or later or outcome == "differs" or is_flaky(measurement, baseline)):
        return False
    if outcome == "passes":
        to_end_a_failure = min(attempts_to_prove(baseline.everything), ATTEMPTS_AT_A_RACE)
        needed = max(header.attempts, to_end_a_failure) if earlier else 1
        only_seeds = trial.with_new_seeds if lacks_only_seeds(measurement, baseline, header) else 0
        return trial.fresh.passes + only_seeds < needed
    # One fresh attempt that fails alike confirms a failure. A race stands if fresh ranks miss it.
    if trial.fresh.outcome == outcome or trial.warm.is_race:
        return False
    return trial.fresh.attempts < max(header.attempts, MIN_CLEAN_ATTEMPTS)


def lacks_only_seeds(measurement: Measurement, baseline: Baseline, header: Header) -> bool:
    """Tell whether more fresh passes would add nothing but other hash seeds.

    That is so after one fresh pass, if the failure has never been known to come and go.
    """
    is_race = header.attempts > 1 or attempts_to_catch(baseline.everything) > 1
    return measurement.outcome == "passes" and bool(measurement.trial.fresh.passes) and not is_race


def remedy_needs_fresh_attempt(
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
