"""Where a job's run on the new release first parts from the old one's by more than noise."""

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from harness._base.schema import Frozen
from harness._jobs.rules.noise import Band, Noise, distance
from harness._jobs.rules.runs import JobRun, Kind, Series, Sketch

What = Literal["data", "learning rate", "loss", "gradients", "weights"]
WHAT: dict[Kind, What] = {  # In the order in which a step uses them.
    "inputs": "data",
    "batches": "data",
    "rates": "learning rate",
    "losses": "loss",
    "gradients": "gradients",
    "norms": "gradients",
    "weights": "weights",
    "buffers": "weights",
}
# Whether we see these depends on how a release or a library makes the calls.
_MAY_BE_UNSEEN = ("inputs", "batches", "losses", "norms", "buffers")


class Gap(NamedTuple):
    """A series at one step, on both releases."""

    series: Series
    step: int
    old: Sketch | None
    new: Sketch | None
    band: Band

    @property
    def distance(self) -> float:
        return distance(self.old, self.new)

    @property
    def relative(self) -> float:
        return self.distance / self.band.size if self.band.size else math.inf

    @property
    def relative_limit(self) -> float:
        return self.band.limit / self.band.size if self.band.size else 0


class Difference(NamedTuple):
    step: int
    what: What
    gaps: Sequence[Gap]  # All of that step and kind that are beyond their limits, widest first.


class Point(Frozen):
    """One step of the plot. A number that is not finite is None."""

    step: int
    old: float | None
    new: float | None
    difference: float | None  # Relative, as is the limit.
    limit: float | None


class Comparison:
    def __init__(self, noise: Noise, new: JobRun, reference: JobRun | None = None) -> None:
        """Compare with the run that the noise was measured on, or with another of that release."""
        self._noise = noise
        self._has_own_noise = reference is None
        self._old = noise.reference if reference is None else reference.series()
        self._new = new.series()
        self._series = [each for each in {**self._old, **self._new} if self._is_compared(each)]
        self.steps = min(_last_step(self._old), _last_step(self._new))

    def _is_compared(self, series: Series) -> bool:
        if series.kind in _MAY_BE_UNSEEN and not (series in self._old and series in self._new):
            return False
        if series.kind == "buffers":  # A constant one, such as a table of sines, is not trained.
            sides = self._old[series], self._new[series]
            return any(len({tuple(each) for each in side.values()}) > 1 for side in sides)
        return True

    def _gap(self, series: Series, step: int) -> Gap:
        old, new = (side.get(series, {}).get(step) for side in (self._old, self._new))
        if self._has_own_noise:
            return Gap(series, step, old, new, self._noise.band(series, step))
        # Noise only grows, so that of the last step covers a few steps from any checkpoint.
        last = self._noise.band(series, 1 if series.kind == "first_weights" else self._noise.steps)
        size = max(last.size, old[0] if old else 0)
        return Gap(series, step, old, new, Band(size, last.limit * size / (last.size or 1)))

    def beyond_noise(self, step: int, kind: Kind) -> list[Gap]:
        gaps = (self._gap(each, step) for each in self._series if each.kind == kind)
        wide = [gap for gap in gaps if gap.distance > gap.band.limit and not self._is_adrift(gap)]
        return sorted(wide, key=lambda gap: -gap.distance / (gap.band.limit or math.ulp(0)))

    def _is_adrift(self, gap: Gap) -> bool:
        """Tell whether a weight has had only rounding for a gradient, which Adam magnifies."""
        if gap.series.kind != "weights":
            return False
        series = gap.series._replace(kind="gradients")
        gradients = [self._gap(series, step) for step in range(1, gap.step + 1)]
        is_rounding = all(each.band.size < each.band.limit for each in gradients)
        return is_rounding and any(each.distance for each in gradients)

    def first_difference(self) -> Difference | None:
        batches = None
        for step in range(1, self.steps + 1):
            found = {kind: gaps for kind in WHAT if (gaps := self.beyond_noise(step, kind))}
            # A loader may read a step ahead, so its batch counts for the step that it changes.
            if not batches and found.keys() == {"batches"}:
                batches = Difference(step, "data", found["batches"])
            elif batches:
                return batches._replace(step=step) if found.keys() - {"batches"} else batches
            elif found:
                kind = next(iter(found))
                return Difference(step, WHAT[kind], found[kind])
        return batches

    def widest(self, kind: Kind, last_step: int) -> tuple[float, float] | None:
        """Return the largest relative distance of the whole kind in any step, and its limit."""
        found = []
        for step in range(1, min(last_step, self.steps) + 1):
            gaps = [self._gap(each, step) for each in self._series if each.kind == kind]
            if size := math.hypot(*(gap.band.size for gap in gaps)):
                apart = math.hypot(*(gap.distance for gap in gaps))
                found.append((apart / size, math.hypot(*(gap.band.limit for gap in gaps)) / size))
        return max(found, default=None)

    def loss_curve(self, difference: Difference | None) -> Iterator[Point]:
        """Yield the loss of the rank and optimizer where the runs part, or else of the first."""
        losses = sorted(each for each in self._series if each.kind == "losses")
        place = difference.gaps[0].series[:3] if difference else None
        for series in ([each for each in losses if each[:3] == place] or losses)[:1]:
            for step in sorted(self._old[series].keys() | self._new[series].keys()):
                gap = self._gap(series, step)
                is_on_both = gap.old and gap.new
                yield Point(
                    step=step,
                    old=mean_of(gap.old),
                    new=mean_of(gap.new),
                    difference=_finite(gap.distance and gap.relative) if is_on_both else None,
                    limit=_finite(gap.relative_limit) if gap.old else None,
                )


def mean_of(numbers: Sketch | None) -> float | None:
    """Return the mean of a sketch of losses, rates or norms, which holds the numbers themselves."""
    return statistics.fmean(numbers[1:]) if numbers and math.isfinite(numbers[0]) else None


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _last_step(series: Mapping[Series, Mapping[int, Sketch]]) -> int:
    return max((max(steps) for steps in series.values()), default=0)
