"""What going from one environment to another does to a repro: breaks, fixes or leaves it.

Every command and report asks `effect_of`. A result's change is the same rule, applied
to its reference.
"""

import functools
from typing import Literal, NamedTuple

from harness._rules.baseline import Baseline
from harness._rules.measurement import Measurement
from harness._rules.outcome import OBSERVED, Outcome
from harness._rules.proof import is_proven
from harness._rules.records import BuildOutcome
from harness._rules.verdict import is_flaky

Effect = Literal["breaks", "fixes", "refused", "remains", "passes", "skipped", "missing"]


class SideOutcome(NamedTuple):
    """What one environment says about a repro, reduced to what a comparison needs."""

    outcome: Outcome
    remedies: tuple[tuple[str, Outcome], ...] = ()
    is_flaky: bool = False
    is_proven: bool = False
    died: bool = False

    @classmethod
    def before(cls, known: BuildOutcome | None) -> "SideOutcome":
        """Return the side that an upgrade starts from."""
        if known is None:
            return cls("error")
        return cls(known.outcome, tuple(known.remedies.items()), died=known.died)

    @classmethod
    def after(cls, measurement: Measurement, baseline: Baseline) -> "SideOutcome":
        """Return the side that an upgrade leads to."""
        return cls(
            measurement.trial.confirmed_outcome,
            tuple(measurement.remedy_outcomes.items()),
            is_flaky(measurement, baseline),
            is_proven(measurement, baseline),
            measurement.trial.died,
        )


@functools.lru_cache(maxsize=4096)  # The page compares every pair of releases.
def effect_of(old: SideOutcome, new: SideOutcome) -> Effect:
    if "error" in (old.outcome, new.outcome) or checked_nothing(old, new):
        return "missing"
    if new.outcome == "skipped":
        return "skipped" if old.outcome == "skipped" else "missing"
    if new.outcome == "passes":
        if old.outcome == "passes" or old.outcome == "skipped":
            return old.outcome
        return "remains" if new.is_flaky else "fixes" if new.is_proven else "missing"
    if old.outcome == "skipped":
        return "skipped"
    is_newly_refused = new.outcome == "refused" and old.outcome in ("reproduces", "differs")
    if new.outcome != old.outcome and not is_newly_refused:
        return "breaks"
    if stopped := set(remedies_that_stopped_passing(old, new).values()):
        return "breaks" if stopped & OBSERVED else "missing"
    return "refused" if is_newly_refused else "remains"


def is_listed(effect: Effect | None, kind: str | None) -> bool:
    """Tell whether an effect belongs in an upgrade's lists. A machine's fault does not remain."""
    return (effect, kind) != ("remains", "environment")


def checked_nothing(old: SideOutcome, new: SideOutcome) -> bool:
    """Tell whether a canary fails on both sides, and on one of them before it reaches a check."""
    return old.outcome == new.outcome == "reproduces" and (old.died or new.died)


def remedies_that_stopped_passing(old: SideOutcome, new: SideOutcome) -> dict[str, Outcome]:
    return {
        key: outcome
        for key, outcome in new.remedies
        if (key, "passes") in old.remedies and outcome != "passes"
    }
