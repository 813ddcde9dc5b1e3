"""A job's losses as the coordinates of two plots: the curves, and their difference."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from harness._base.words import share
from harness._rules.finding import LossPoint

WIDTH, HEIGHT = 520, 210
LEFT, RIGHT, TOP, BOTTOM = 62, 508, 10, 184
_SMALLEST = 1e-9  # Where an exact agreement is drawn.


class Plot(NamedTuple):
    lines: dict[str, list[tuple[float, float]]]  # By CSS class.
    band: list[tuple[float, float]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marked: float | None  # The step at which the runs part.


def loss_plot(points: Sequence[LossPoint], step: int | None) -> Plot:
    curves = {"old": [(p.step, p.old) for p in points], "new": [(p.step, p.new) for p in points]}
    values = [value for curve in curves.values() for _, value in curve if value is not None]
    low, high = min(values, default=0), max(values, default=1)
    x, y = _scale(1, points[-1].step, LEFT, RIGHT), _scale(low, high, BOTTOM, TOP)
    ticks = sorted({low + (high - low) * part / 3 for part in range(4)})
    return Plot(
        {n: [(x(s), y(v)) for s, v in curve if v is not None] for n, curve in curves.items()},
        [],
        _steps(points, x),
        [(y(tick), f"{tick:.4g}") for tick in ticks],
        x(min(step, points[-1].step)) if step else None,
    )


def difference_plot(points: Sequence[LossPoint], step: int | None) -> Plot:
    """Plot the relative difference against the band of noise, on a scale of powers of ten."""

    def power(value: float) -> float:
        return math.log10(max(value, _SMALLEST))

    differences = [(p.step, power(p.difference)) for p in points if p.difference is not None]
    limits = [(p.step, power(p.limit)) for p in points if p.limit is not None]
    powers = [value for _, value in (*differences, *limits)]
    low, high = math.floor(min(powers, default=-1) - 0.01), math.ceil(max(powers, default=0))
    x, y = _scale(1, points[-1].step, LEFT, RIGHT), _scale(low, high, BOTTOM, TOP)
    edge = [(x(s), y(value)) for s, value in limits]
    ticks = range(high, low - 1, -math.ceil((high - low + 1) / 6))
    return Plot(
        {"new": [(x(s), y(value)) for s, value in differences]},
        [(edge[0][0], BOTTOM), *edge, (edge[-1][0], BOTTOM)] if edge else [],
        _steps(points, x),
        [(y(tick), share(10.0**tick)) for tick in ticks],
        x(min(step, points[-1].step)) if step else None,
    )


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (end - start) * (value - low) / ((high - low) or 1), 1)


def _steps(points: Sequence[LossPoint], x: Callable[[float], float]) -> list[tuple[float, str]]:
    last = points[-1].step
    return [(x(step), str(step)) for step in sorted({max(last * n // 4, 1) for n in range(5)})]
