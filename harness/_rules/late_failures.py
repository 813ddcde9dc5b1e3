"""Whether failures after the last line count in an upgrade, going by the two sides' rates.

torch's teardown has races on every release, so one side's rate alone says little.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from harness._base.versions import release_of
from harness._rules.attempts import LATE_FAILURES_TO_COUNT, Attempts
from harness._rules.measurement import Measurement
from harness._rules.policy import Policy
from harness._rules.rates import Rate

_ATTEMPTS_TO_REPEAT = 12  # After one failure. They miss one in three about once in a hundred.
_CHANCE_WORTH_MORE_ATTEMPTS = 0.15


class RateComparison(NamedTuple):
    """How often a side fails after its last line, and how often the other side does."""

    side: str
    other: str
    fresh: bool  # The kind of rank that is compared. Warm ones skip native teardown.
    rate: Rate
    other_rate: Rate

    @property
    def counts(self) -> bool:
        """Tell whether the side fails more often, or about as often as one that always fails."""
        own, other = self.rate, self.other_rate
        if _is_always(own) or own.is_above(other):
            return True
        return _is_always(other) and not other.is_above(own)

    @property
    def is_unsettled(self) -> bool:
        """Tell whether only this side has failed, too often to dismiss and too seldom to count."""
        return self.rate.hits >= LATE_FAILURES_TO_COUNT and not self.other_rate.hits

    def lacks_attempts_on(self, name: str) -> bool:
        """Tell whether another attempt in an environment would help to tell the rates apart."""
        own, other = self.rate, self.other_rate
        if not own.hits or own.is_above(other):
            return False
        if own.hits > 1 and other.attempts < own.attempts:
            return name == self.other
        is_alone = own.hits > 1 and not other.hits
        is_promising = is_alone or own.is_above(other, _CHANCE_WORTH_MORE_ATTEMPTS)
        return name == self.side and (own.attempts < _ATTEMPTS_TO_REPEAT or is_promising)


def comparisons(
    measurements: Mapping[str, Measurement], policy: Policy
) -> Iterator[RateComparison]:
    """Compare `current` with each upgrade, both ways, where both always reach the last line."""
    old = measurements.get(str(policy.current))
    for new in measurements.values():
        if not (old and old.build and new.build and (old.trial.late or new.trial.late)):
            continue
        releases = release_of(new.build.torch), release_of(old.build.torch)
        is_upgrade = policy.is_upgrade(new.environment, *releases) and not new.handoff
        if is_upgrade and new.platform == old.platform and all(map(_ends, (old, new))):
            fresh = not any(each.trial.late and each.trial.late.warm for each in (old, new))
            for side, other in ((new, old), (old, new)):
                rates = _rate(side.trial, fresh), _rate(other.trial, fresh)
                yield RateComparison(side.environment, other.environment, fresh, *rates)


def weighed(measurements: Mapping[str, Measurement], policy: Policy) -> dict[str, Measurement]:
    """Return the measurements, with late failures counted where every comparison counts them."""
    result, found = dict(measurements), list(comparisons(measurements, policy))
    for name in {each.side for each in found}:
        trial = result[name].trial
        counts = all(each.counts for each in found if each.side == name)
        if not trial.total.passes:  # Uncounted, they would leave no outcome.
            counts = trial.late_counts or counts
        result[name] = result[name].model_copy(update={"trial": trial.with_late(counts=counts)})
    return result


def _ends(measurement: Measurement) -> bool:
    total = measurement.trial.with_late(counts=False).total
    return 0 < total.attempts == total.passes + total.late


def _rate(trial: Attempts, fresh: bool) -> Rate:
    uncounted = trial.with_late(counts=False)
    tally = uncounted.fresh if fresh else uncounted.warm
    return Rate(tally.late, tally.attempts)


def _is_always(rate: Rate) -> bool:
    return rate.hits == rate.attempts >= LATE_FAILURES_TO_COUNT
