"""How many clean attempts prove a pass."""

import math
from collections.abc import Iterable

from harness._rules.baseline import Baseline, has
from harness._rules.measurement import Measurement
from harness._rules.outcome import DECLARED_FAILURES, FAILURES
from harness._rules.records import BuildOutcome

MIN_CLEAN_ATTEMPTS = 5
_CHANCE_OF_MISSING = 0.01


def attempts_to_catch(known: Iterable[BuildOutcome]) -> int:
    """Return how many attempts miss the rarest known failure less than once in a hundred."""
    races = (
        each for each in known if each.outcome == "reproduces" and 0 < each.hits < each.attempts
    )
    return max((attempts_at_rate(each.hits / each.attempts) for each in races), default=1)


def attempts_at_rate(rate: float) -> int:
    """Return how many attempts miss a failure of this rate less than once in a hundred."""
    return math.floor(math.log(_CHANCE_OF_MISSING, 1 - rate)) + 1


def attempts_to_prove(known: Iterable[BuildOutcome]) -> int:
    """Return how many clean attempts prove a pass, given all that is known of the repro."""
    return max(MIN_CLEAN_ATTEMPTS, attempts_to_catch(known))


def clean_attempts(measurement: Measurement, baseline: Baseline) -> int:
    """Count the passes of this run or of the run that recorded this build, whichever is more."""
    own, now = baseline.own, measurement.trial.total.passes
    if own and (own.outcome, own.build) == ("passes", measurement.build):
        return max(now, own.attempts)
    return now


def is_proven(measurement: Measurement, baseline: Baseline) -> bool:
    return clean_attempts(measurement, baseline) >= attempts_to_prove(baseline.everything)


def lacks_proof(measurement: Measurement, baseline: Baseline) -> bool:
    """Tell whether a pass would end a known failure, but has too few clean attempts for that."""
    compared = (baseline.reference, baseline.current)
    ends_a_failure = has(DECLARED_FAILURES, baseline.before) or has(FAILURES, compared)
    return (
        measurement.outcome == "passes" and ends_a_failure and not is_proven(measurement, baseline)
    )


def first_fix(measurement: Measurement, baseline: Baseline) -> str | None:
    """Return the first release after a failure whose pass is proven."""
    record = measurement.as_record()
    if record is None or record.outcome not in DECLARED_FAILURES:
        return None
    needed = attempts_to_prove((*baseline.everything, record))
    fixes = (each for each in baseline.after if each.outcome == "passes")
    return next((str(each.release) for each in fixes if each.attempts >= needed), None)
