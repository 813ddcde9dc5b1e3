"""Which values of a range to run, and the rule, if any, that the runs bear out."""

import math
from collections.abc import Collection, Mapping

from harness._rules.outcome import Outcome

_ALL_UP_TO = 64
_FIRST_VALUES = 32
_MULTIPLES_IN_A_ROW = 3  # Two in a row could be chance, or powers of two.

Outcomes = Mapping[int, Outcome]


def values_to_run(values: range, seen: Outcomes) -> list[int]:
    """Return the values to run next: a spread, then any that could refute the apparent rule."""
    spread = [value for value in _spread(values) if value not in seen]
    return spread or sorted({v for v in _could_refute(seen) if v in values and v not in seen})


def rule(seen: Outcomes) -> str | None:
    """State a rule that holds for every value in `seen`. Other values may break the rule."""
    failing, passing = _sides(seen)
    if len(failing) + len(passing) < len(seen) or not failing or not passing:
        return None
    for these, verb, rest, other in (
        (failing, "fail", passing, "pass"),
        (passing, "pass", failing, "fail"),
    ):
        if min(these) > max(rest):
            return f"values up to {max(rest)} {other}, and those from {min(these)} {verb}"
        step = _step(these, rest)
        if step and _has_a_row(step, these, rest):
            return f"multiples of {step} {verb}, and the rest {other}"
    return None


def _sides(seen: Outcomes) -> tuple[set[int], set[int]]:
    failing = {value for value, outcome in seen.items() if outcome == "reproduces"}
    return failing, {value for value, outcome in seen.items() if outcome == "passes"}


def _spread(values: range) -> list[int]:
    if len(values) <= _ALL_UP_TO:
        return list(values)
    around_powers = [2**n + by for by in (0, 1, -1) for n in range(values[-1].bit_length())]
    wanted = [*values[:_FIRST_VALUES], values[-1], *around_powers]
    return [value for value in dict.fromkeys(wanted) if value in values]


def _could_refute(seen: Outcomes) -> list[int]:
    failing, passing = _sides(seen)
    if not failing or not passing:
        return []
    for these, rest in ((failing, passing), (passing, failing)):
        if min(these) > max(rest):
            return [(min(these) + max(rest)) // 2]
        if step := _step(these, rest):
            # Powers of two alone cannot tell multiples of 64 from multiples of 32 or of 128.
            first = min(these)
            return [first + step * halves // 2 for halves in range(-2, 4 * _MULTIPLES_IN_A_ROW)]
    return []


def _step(these: Collection[int], rest: Collection[int]) -> int | None:
    """Return a number that divides all of `these` and none of `rest`."""
    step = math.gcd(*these)
    return step if step > 1 and all(value % step for value in rest) else None


def _has_a_row(step: int, these: Collection[int], rest: Collection[int]) -> bool:
    """Tell whether several multiples in a row ran, and a value in each gap."""
    gaps = {value // step * step for value in rest}
    bounded = {start for start in gaps if start in these and start + step in these}
    return any(
        all(start + n * step in bounded for n in range(_MULTIPLES_IN_A_ROW - 1))
        for start in bounded
    )
