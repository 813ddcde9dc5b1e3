"""Whether two releases give the same for one case. Rounding and random numbers never differ."""

from __future__ import annotations

import math
from typing import Any, Callable, NamedTuple

import torch

from .running import Case, Outcome, Output, run_on_marked_memory
from .tensors import is_fractional, unpacked

# Runs a case on both sides, or with `only_old` on one. It takes the options of `running.run`.
Runner = Callable[..., "tuple[Outcome, Outcome]"]
# By the bytes of a real number: what needs no second look, and what rounding can never explain
# by its size alone. Both are shares of a value, plus the typical value.
_CLOSE = {1: 0.3, 2: 0.02, 4: 1e-4, 8: 1e-7}
_FAR = {1: 0.5, 2: 0.1, 4: 1e-3, 8: 1e-6}
_TIMES_THE_NOISE = 10
_BLOWN_UP = 1e12  # An error of this size comes from dividing by what rounding left of a zero.
_FAR_IF_BETTER = 0.1  # A result that only got more exact counts if it moves by this share.


class Verdict(NamedTuple):
    kind: str  # alike, left out, or what differs: result, gradient or raises.
    why: str = ""  # It was left out, or the error.
    output: str = ""  # The expression for what differs.
    element: int | None = None  # The one that differs most. None for a shape or a dtype.
    old: str = ""
    new: str = ""

    @property
    def differs(self) -> bool:
        return self.kind not in ("alike", "left out")


def judge(case: Case, both: Runner) -> Verdict:
    try:
        return _judge(case, both)
    except (RuntimeError, TypeError):  # Such as a dtype that has no arithmetic.
        return Verdict("left out", "whose results cannot be compared")


def _judge(case: Case, both: Runner) -> Verdict:
    old, new = both(case)
    if old.error and not old.error_is_in_backward:
        return Verdict("left out", "that fail when made alone")
    if new.error and (not old.error or not new.error_is_in_backward):
        return Verdict("raises", ": ".join(new.error))
    suspects = []
    for name, before in old.outputs.items():
        after = new.outputs.get(name)
        # An optimizer may keep other state, and an input need not be written to.
        if after is None and (name.endswith("']") or not name.startswith("result")):
            continue
        if after is None or _kind_of(before) != _kind_of(after):
            if after and (old.is_random or new.is_random) and before.shape != after.shape:
                continue
            return Verdict(_what(name), "", name, None, _kind_of(before), _kind_of(after))
        if _worst(before.values, after.values, _CLOSE) is not None:
            suspects.append(name)
    if not suspects:
        return Verdict("alike")
    if old.is_random or new.is_random:
        return Verdict("left out", "that draw other random numbers")
    return _second_look(case, both, suspects, old, new)


def _second_look(case: Case, both: Runner, names: list[str], old: Outcome, new: Outcome) -> Verdict:
    """Tell another result from rounding, by making the call in float64 too."""
    again = run_on_marked_memory(case)
    if any(_worst(old.outputs[n].values, _like(again, n, old), _CLOSE) is not None for n in names):
        return Verdict("left out", "that give other results each time")
    exact_old, exact_new = both(case, in_float64=True)
    has_float64 = all(name in side.outputs for side in (exact_old, exact_new) for name in names)
    exact = exact_old if has_float64 else old
    nudged: dict[str, Outcome] = {}

    def noise(name: str, nudge: str) -> float:
        if nudge not in nudged:
            nudged[nudge] = both(case, only_old=True, in_float64=has_float64, nudge=nudge)[0]
        gaps = _gaps(exact.outputs[name].values, _like(nudged[nudge], name, exact))
        return _TIMES_THE_NOISE * float(gaps.max())

    def differs_in_float64(name: str, before: Any, right: Any) -> bool:
        other = _like(exact_new, name, old) if has_float64 else right
        if (index := _worst(right, other, _CLOSE, like=before)) is None:
            return False
        # Where FROM itself is that far off, as with a singular matrix, float64 decides nothing.
        gap, own_error = (float(_gaps(right, each)[index]) for each in (other, before))
        if math.inf > own_error > max(_BLOWN_UP, float(_wide(right)[index].abs()) / 2):
            return False
        return gap > max(noise(name, "ties"), 2 * own_error) or (gap == math.inf > own_error)

    def differs_in_its_own_dtype(name: str, before: Any, after: Any, right: Any) -> bool:
        if (index := _worst(before, after, _FAR)) is None:
            return False
        if not is_fractional(before):  # Rounding can tip a comparison over.
            return torch.equal(before, right.to(before.dtype)) and not noise(name, "all")
        if not _one_is_off(before, after, right, index, noise(name, "all") + _rounding_of(case)):
            return False
        # Rounding errors come out otherwise for inputs that are one last digit away.
        moved = [_wide(_like(side, name, old))[index] for side in both(case, nudge="all")]
        gap = _wide(after)[index] - _wide(before)[index]
        return not bool((moved[1] - moved[0] - gap).abs() > gap.abs() / 4)

    for name in names:
        before, after = old.outputs[name].values, new.outputs[name].values
        right = _like(exact, name, old)
        is_real = differs_in_float64(name, before, right)
        if is_real or differs_in_its_own_dtype(name, before, after, right):
            worst = _worst(before, after, _CLOSE) or 0
            return Verdict(_what(name), "", name, worst, *_pair(before[worst], after[worst]))
    return Verdict("alike")


def _one_is_off(old: Any, new: Any, right: Any, index: int, floor: float) -> bool:
    """Tell whether one side is much further from the float64 result than the other."""
    old_error, new_error = (_gaps(right, side) for side in (old, new))
    if float(new_error[index]) > _TIMES_THE_NOISE * float(old_error.max()) + floor:
        return True
    is_far = float(old_error.norm()) > _FAR_IF_BETTER * float(_finite(right).abs().norm())
    return is_far and float(old_error[index]) > _TIMES_THE_NOISE * float(new_error.max()) + floor


def _rounding_of(case: Case) -> float:
    """Return what is left of terms that should cancel: of the inputs, and of their products."""
    inputs = (unpacked(each) for each in case["tensors"].values())
    fractional = [each.reshape(-1)[:4096] for each in inputs if is_fractional(each)]
    sizes = [(torch.finfo(each.dtype).eps, _typical(_wide(each))) for each in fractional]
    in_products = 32 * torch.finfo(torch.float32).eps * max([1, *(size for _, size in sizes)]) ** 2
    return float(in_products + max((4 * eps * size for eps, size in sizes), default=0))


def _worst(old: Any, new: Any, limits: dict[int, float], like: Any = None) -> int | None:
    """Return the index of the element that is furthest beyond its limit, if any is."""
    like = old if like is None else like
    if not len(old) or (
        old.dtype == new.dtype and old.element_size() > 1 and torch.equal(old, new)
    ):
        return None
    gaps = _gaps(old, new)
    if is_fractional(like):
        size = like.element_size() // (2 if like.is_complex() else 1)
        values = _finite(old).abs()
        smallest = torch.finfo(like.dtype).tiny  # Kernels may flush smaller numbers to zero.
        gaps = gaps - limits[size] * (values + _typical(values)) - smallest
    index = int(gaps.argmax())
    return index if gaps[index] > 0 else None


def _gaps(old: Any, new: Any) -> Any:
    """Return how far each pair of elements is apart. One NaN or infinity is infinitely far."""
    if not is_fractional(old) and not is_fractional(new):  # float64 cannot hold every int64.
        return (_wide(old) - _wide(new)).abs().clamp(min=1) * (old != new)
    old, new = _wide(old), _wide(new)
    is_same = (old == new) | ~(old.isfinite() | new.isfinite()) & (old.isnan() | new.isnan())
    return (old - new).abs().nan_to_num(math.inf, math.inf).masked_fill(is_same, 0)


def _wide(values: Any) -> Any:
    return values.to(torch.complex128 if values.is_complex() else torch.float64)


def _finite(values: Any) -> Any:
    values = _wide(values)
    return values.masked_fill(~values.isfinite(), 0)


def _typical(values: Any) -> float:
    """Return the median size of what is not zero, since a mask's huge numbers would hide all."""
    sizes = _finite(values[:: len(values) // 4096 | 1]).abs()
    return float(sizes[sizes > 0].median()) if sizes.any() else 0.0


def _like(outcome: Outcome, name: str, model: Outcome) -> Any:
    """Return an output's values, or NaN where a run failed or gave another shape."""
    found, wanted = outcome.outputs.get(name), model.outputs[name].values
    is_there = found is not None and found.values.shape == wanted.shape
    return found.values if found and is_there else torch.full(wanted.shape, math.nan)


def _kind_of(output: Output | None) -> str:
    if output is None:
        return "nothing"
    return f"{str(output.values.dtype).rpartition('.')[2]} of shape {list(output.shape)}"


def _what(name: str) -> str:
    return "gradient" if name.endswith((".grad", ".requires_grad")) else "result"


def _pair(old: Any, new: Any) -> tuple[str, str]:
    """Write two numbers with as few digits as tell them apart."""
    numbers = [(_wide(each) + 0 if is_fractional(each) else each).item() for each in (old, new)]
    if not is_fractional(old):
        return str(numbers[0]), str(numbers[1])
    pairs = ((f"{numbers[0]:.{n}g}", f"{numbers[1]:.{n}g}") for n in range(3, 18))
    return next((pair for pair in pairs if pair[0] != pair[1]), (str(numbers[0]), str(numbers[1])))
