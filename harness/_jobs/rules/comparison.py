"""Where a job's run on the new release first parts from the old one's by more than noise."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from harness._base.schema import Frozen
from harness._jobs.rules.noise import Band, Noise, distance, recorded_steps
from harness._jobs.rules.runs import JobRun, Kind, Series, Sketch

What = Literal[
    "data", "learning rate", "loss", "gradients", "update", "weights", "outputs", "files"
]
WHAT: dict[Kind, What] = {  # In the order in which a step uses them.
    "inputs": "data",
    "batches": "data",
    "rates": "learning rate",
    "losses": "loss",
    "gradients": "gradients",
    "norms": "gradients",
    "updates": "update",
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
    def __init__(self, noise: Noise, new: JobRun) -> None:
        self._noise, self._old, self._new = noise, noise.reference, new.series()
        self._series: dict[Kind, list[Series]] = defaultdict(list)
        for series in filter(self._is_compared, {**self._old, **self._new}):
            self._series[series.kind].append(series)
        self.steps = sorted({*noise.steps} & {*recorded_steps(self._new)})

    def has(self, kind: Kind) -> bool:
        return bool(self._series[kind])

    def parts(self, kind: Kind) -> list[str]:
        return [series.part for series in self._series[kind]]

    def _is_compared(self, series: Series) -> bool:
        may_be_unseen = series.kind in _MAY_BE_UNSEEN or series.kind.startswith("layer")
        if may_be_unseen and not (series in self._old and series in self._new):
            return False
        if series.kind == "buffers":  # A constant one, such as a table of sines, is not trained.
            sides = self._old[series], self._new[series]
            return any(len({tuple(each) for each in side.values()}) > 1 for side in sides)
        return True

    def _gap(self, series: Series, step: int) -> Gap:
        old, new = (side.get(series, {}).get(step) for side in (self._old, self._new))
        return Gap(series, step, old, new, self._noise.band(series, step))

    def beyond_noise(self, step: int, kind: Kind) -> list[Gap]:
        """Return the gaps that are too wide, the widest first. Layers keep their own order."""
        gaps = (self._gap(each, step) for each in self._series[kind])
        wide = [gap for gap in gaps if gap.distance > gap.band.limit and not self._is_adrift(gap)]
        if kind == "layers":
            return wide
        return sorted(wide, key=lambda gap: -gap.distance / (gap.band.limit or math.ulp(0)))

    def _is_adrift(self, gap: Gap) -> bool:
        """Tell whether a weight has had only rounding for a gradient, which Adam magnifies."""
        if gap.series.kind not in ("updates", "weights"):
            return False
        series = gap.series._replace(kind="gradients")
        gradients = [self._gap(series, step) for step in self.steps if step <= gap.step]
        is_rounding = all(each.band.size < each.band.limit for each in gradients)
        return is_rounding and any(each.distance for each in gradients)

    def adrift(self) -> list[Series]:
        """Return the weights that are beyond their limits in the end, for that reason alone."""
        gaps = (
            self._gap(each, step) for step in self.steps[-1:] for each in self._series["weights"]
        )
        return [
            gap.series for gap in gaps if gap.distance > gap.band.limit and self._is_adrift(gap)
        ]

    def first_nan(self) -> Difference | None:
        if not (found := self._noise.first_nan(self._new)):
            return None
        step, series = found
        return Difference(step, WHAT[series.kind], [self._gap(series, step)])

    def first_difference(self) -> Difference | None:
        batches = None
        for step in self.steps:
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

    def widest(self, kind: Kind, steps: Sequence[int]) -> tuple[float, float] | None:
        """Return the largest relative distance of the whole kind in these steps, and its limit."""
        found = []
        for step in steps:
            gaps = [self._gap(each, step) for each in self._series[kind]]
            if size := math.hypot(*(gap.band.size for gap in gaps)):
                apart = math.hypot(*(gap.distance for gap in gaps))
                found.append((apart / size, math.hypot(*(gap.band.limit for gap in gaps)) / size))
        return max(found, default=None)

    def loss_curve(self, difference: Difference | None) -> Iterator[Point]:
        """Yield the loss of the rank and optimizer where the runs part, or else of the first."""
        losses = sorted(self._series["losses"])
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
