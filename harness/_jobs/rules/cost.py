"""What a job costs on each release, and whether that is past the team's limits."""

import statistics
from collections.abc import Sequence
from typing import Literal

from harness._base.schema import Frozen
from harness._jobs.rules.runs import JobRun

Measure = Literal["step_time", "host_memory", "device_memory"]


class Spread(Frozen):
    """For time, the median step and the quartiles. For memory, the peaks of the runs."""

    middle: float
    low: float
    high: float


class Cost(Frozen):
    old: Spread
    new: Spread
    limit: float | None = None  # The growth that the team allows, where 0.2 is 20%.

    @property
    def ratio(self) -> float:
        return self.new.middle / self.old.middle

    @property
    def is_higher(self) -> bool:
        """Tell whether it has grown by more than its spread."""
        return self.new.low > self.old.high

    @property
    def is_over_limit(self) -> bool:
        return self.limit is not None and self.is_higher and self.ratio > 1 + self.limit


def costs_of(
    old: Sequence[JobRun],
    new: Sequence[JobRun],
    time_limit: float | None,
    memory_limit: float | None,
) -> dict[Measure, Cost]:
    limits: dict[Measure, float | None] = {
        "step_time": time_limit,
        "host_memory": memory_limit,
        "device_memory": memory_limit,
    }
    costs = {}
    for measure, limit in limits.items():
        before, after = _spread(old, measure), _spread(new, measure)
        if before and after:
            costs[measure] = Cost(old=before, new=after, limit=limit)
    return costs


def _spread(runs: Sequence[JobRun], measure: Measure) -> Spread | None:
    if measure == "step_time":
        seconds = [s for run in runs for each in run.trainers[:1] for s in each.step_seconds]
        if len(seconds) < 2:
            return None
        low, middle, high = statistics.quantiles(seconds, n=4, method="inclusive")
        return Spread(middle=middle, low=low, high=high)
    ranks = (run.trainers or run.processes for run in runs)
    peaks = [max((getattr(each, measure) or 0 for each in group), default=0) for group in ranks]
    if not peaks or not all(peaks):
        return None
    return Spread(middle=statistics.median(peaks), low=min(peaks), high=max(peaks))
