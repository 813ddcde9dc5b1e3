"""How far a job's runs on one release are from each other, and so how far another may be."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from harness._jobs.rules.runs import JobRun, Kind, Series, Sketch

_FLOAT32 = 2**-23  # The relative size of a last digit.
_SIXTEEN_BIT = 2**-10  # What is left of 16-bit rounding after a sum.
_MARGIN = 10
_DATA_FLOOR = 1e-4  # Nudging weights says nothing of the rounding in a loader.
# In float32 and in 16 bits. Releases round Adam's bias correction differently, by up to 1e-4.
_UPDATE_FLOORS = 1e-3, 0.05
_ROUNDINGS_OF_AN_UPDATE = 3
_CLOCK_SPEED = 1.5
TOO_NOISY_RESULT = 0.05
# Noise beyond these hides too much: a limit is ten times as wide.
_TOO_NOISY: dict[Kind, float] = {"batches": 0.01, "losses": 0.02, "gradients": 0.3}


class Nudge(NamedTuple):
    size: float  # Relative to each weight. A negative one moves each the other way.
    margin: float  # The limit is this many times the difference that it makes.
    clock_speed: float = 1  # So that the times among a job's metrics show as noise.


NO_NUDGE = Nudge(0, 0)


def nudges(*, is_16_bit: bool) -> tuple[Nudge, Nudge, Nudge]:
    """Return the nudge that every check makes, and the two that confirm a difference.

    Rounding can tip a ReLU or a top-k over, and then gradients jump. Of two larger and opposite
    nudges, one tips over whatever rounding can.
    """
    small, large = (2**-11, 2**-9) if is_16_bit else (_FLOAT32, 32 * _FLOAT32)
    return Nudge(small, _MARGIN, _CLOCK_SPEED), Nudge(large, 3), Nudge(-large, 3)


def distance(one: Sketch | None, other: Sketch | None) -> float:
    """Estimate the norm of the difference. A missing sketch stands for zeros."""
    if one is None or other is None:
        present = one or other
        return _finite_or_infinite(present[0]) if present else 0
    if len(one) != len(other):
        return math.inf
    if not (math.isfinite(one[0]) and math.isfinite(other[0])):
        return math.inf if math.isfinite(one[0]) or math.isfinite(other[0]) else 0
    return max(abs(one[0] - other[0]), math.dist(one[1:], other[1:]))


def _finite_or_infinite(number: float) -> float:
    return number if math.isfinite(number) else math.inf


def recorded_steps(series: Mapping[Series, Mapping[int, Sketch]]) -> list[int]:
    """Return the steps that have sketches. Late in a long run, only some do."""
    return sorted({step for steps in series.values() for step in steps})


class Band(NamedTuple):
    size: float  # The largest norm so far, to which differences are relative.
    limit: float  # The largest distance that is still noise.


class Noise:
    """The limits of each series at each step, from a reference run and nudged ones."""

    def __init__(self, reference: JobRun, nudged: Sequence[tuple[Nudge, JobRun]]) -> None:
        self.reference = reference.series()
        self._others = [(nudge.margin, run.series()) for nudge, run in nudged]
        self._is_16_bit = reference.is_16_bit
        self._rounding = _SIXTEEN_BIT if reference.is_16_bit else _FLOAT32
        self.steps = recorded_steps(self.reference)
        self._bands = dict(self._measure())

    def band(self, series: Series, step: int) -> Band:
        return self._bands.get((series, step), Band(0, 0))

    def _measure(self) -> Iterator[tuple[tuple[Series, int], Band]]:
        sizes: dict[Series, float] = defaultdict(float)
        noises: dict[Series, float] = defaultdict(float)  # Relative, and with the margin.
        for step in self.steps:
            alike: dict[tuple[object, ...], list[Series]] = defaultdict(list)
            for series, steps in self.reference.items():
                if step in steps and math.isfinite(steps[step][0]):
                    sizes[series] = max(sizes[series], steps[step][0])
                if sizes[series]:
                    noises[series] = max(noises[series], self._noise(series, step) / sizes[series])
                alike[series[:-1]].append(series)
            # One sketch may by chance be close, so none gets less than is typical of its kind.
            typical = {
                key: statistics.median(noises[s] for s in group) for key, group in alike.items()
            }
            for key, group in alike.items():
                if (kind := group[0].kind) == "roundings":
                    continue
                least = max(typical[key], self._floor(kind))
                if kind == "norms":
                    least = max(least, typical.get((*key[:-1], "gradients"), 0) / 3)
                # Terms that cancel leave an exact zero on one release, and rounding on another.
                whole = math.hypot(*(sizes[each] for each in group))
                residue = _FLOAT32 * whole if kind == "gradients" else 0
                for series in group:
                    if kind == "updates":
                        rounding = sizes[series._replace(kind="roundings")]
                        residue = _ROUNDINGS_OF_AN_UPDATE * rounding
                    limit = sizes[series] * max(noises[series], least) + residue
                    yield (series, step), Band(sizes[series], limit)

    def _noise(self, series: Series, step: int) -> float:
        own = self.reference[series]
        found = [0.0]
        for margin, other in self._others:
            steps = other.get(series, {})
            found.append(margin * distance(own.get(step), steps.get(step)))
            if step == 1 and not found[-1] and series.kind not in ("batches", "inputs", "rates"):
                # The first nudge was lost, as when weights are loaded after the optimizer is made.
                found.append(margin * distance(own.get(2), steps.get(2)))
        return max(found)

    def _floor(self, kind: Kind) -> float:
        if kind in ("batches", "inputs"):
            return max(_DATA_FLOOR, self._rounding)
        if kind == "updates":
            return _UPDATE_FLOORS[self._is_16_bit]
        is_exact = kind in ("rates", "weights", "first_weights")
        return _MARGIN * (_FLOAT32 if is_exact else self._rounding)

    def first_nan(self, new: Mapping[Series, Mapping[int, Sketch]]) -> tuple[int, Series] | None:
        """Return where a loss or a weight is first not finite, if it always is on this release."""
        found = []
        for series in (each for each in new if each.kind in ("losses", "weights")):
            odd = [step for step, sketch in new[series].items() if not math.isfinite(sketch[0])]
            runs = self.reference, *(other for _, other in self._others)
            on_old = (each[0] for run in runs for each in run.get(series, {}).values())
            if odd and all(map(math.isfinite, on_old)):
                found.append((min(odd), series))
        return min(found, default=None)

    @cached_property
    def first_noisy_step(self) -> tuple[int, Kind, float] | None:
        """Return where the release first differs from itself too much to judge, and by how much."""
        by_kind: dict[Kind, list[Series]] = defaultdict(list)
        for series in self.reference:
            by_kind[series.kind].append(series)
        largest: dict[Kind, float] = defaultdict(float)
        other = self._others[0][1]
        for step in self.steps:
            if not all(map(math.isfinite, self._norms(by_kind["weights"], step))):
                return step, "weights", math.inf
            for kind, bearable in _TOO_NOISY.items():
                size = math.hypot(*filter(math.isfinite, self._norms(by_kind[kind], step)))
                largest[kind] = max(largest[kind], size)
                apart = math.hypot(*(self._apart(other, each, step) for each in by_kind[kind]))
                if apart > bearable * largest[kind]:
                    return step, kind, apart / largest[kind] if largest[kind] else math.inf
        return None

    def _norms(self, group: Sequence[Series], step: int) -> list[float]:
        return [self.reference[each][step][0] for each in group if step in self.reference[each]]

    def _apart(
        self, other: Mapping[Series, Mapping[int, Sketch]], series: Series, step: int
    ) -> float:
        return distance(self.reference[series].get(step), other.get(series, {}).get(step))
