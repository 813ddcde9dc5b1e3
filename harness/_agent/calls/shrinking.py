"""Making a case that differs small, with made-up values in the place of the team's."""

from __future__ import annotations

import functools
import itertools
import math
import re
import textwrap
import time
from typing import Any, Callable, Dict, Iterator

import torch

from .running import Case, numbers_in
from .tensors import is_fractional, packed, unpacked, with_strides

Tensors = Dict[str, Any]
_SECONDS = 60


def pattern(tensor: Any, shift: int = 0) -> Any:
    """Return made-up values of a tensor's shape and dtype. `drafting` writes the same."""
    steps = (torch.arange(tensor.numel()) * 5 + shift) % 7
    values = (steps - 3) / 2 if is_fractional(tensor) else steps % 2
    return values.reshape(tensor.shape).to(tensor.device, tensor.dtype)


class Shrinker:
    """Keeps each change after which the case still differs in the same way."""

    def __init__(self, case: Case, still_differs: Callable[[Case], bool]) -> None:
        self.case, self._still_differs = case, still_differs
        self.tensors: Tensors = {name: unpacked(each) for name, each in case["tensors"].items()}
        self.made_up = {name for name, each in self.tensors.items() if not each.numel()}
        self._deadline = time.monotonic() + _SECONDS

    def shrink(self) -> None:
        self._lower_the_steps()
        self._drop_autocast()
        while any(map(self._try_smaller, self._sizes())):
            pass
        self._try({name: each.contiguous() for name, each in self.tensors.items()})
        everything = [[*self.tensors]]
        for names in [*everything, *([name] for name in self.tensors)]:
            if not self.made_up.issuperset(names) and any(map(self._try, self._made_up(names))):
                self.made_up.update(names)

    def _try(self, changed: Tensors, code: str | None = None) -> bool:
        if time.monotonic() > self._deadline:
            return False
        tensors = dict(self.case["tensors"])
        for name, each in changed.items():
            needs_gradient = tensors[name]["requires_grad"]
            tensors[name] = {**packed(each, whole=True), "requires_grad": needs_gradient}
        case = {**self.case, "tensors": tensors, "code": code or self.case["code"]}
        if not self._still_differs(case):
            return False
        self.case, self.tensors = case, {**self.tensors, **changed}
        return True

    def _lower_the_steps(self) -> None:
        """Shorten a scheduler's loop."""
        if found := re.search(r"range\((\d+)\)", code := self.case["code"]):
            fewer = (2**power for power in range(int(found[1]).bit_length() - 1))
            any(self._try({}, code.replace(found[0], f"range({count})")) for count in fewer)

    def _drop_autocast(self) -> None:
        if (code := self.case["code"]).startswith("with torch.autocast"):
            self._try({}, textwrap.dedent(code.partition("\n")[2]))

    def _sizes(self) -> list[int]:
        sizes = {size for each in self.tensors.values() for size in each.shape if size > 1}
        return sorted(sizes, reverse=True)

    def _try_smaller(self, size: int) -> bool:
        """Cut every dimension of one size alike, since they have to fit each other."""
        half = size // 2
        cuts = [
            (0, 1),
            (0, 2),
            (0, 4),
            (0, half),
            (half, size - half),
            (1, size - 1),
            (0, size - 1),
        ]
        cuts = [cut for cut in dict.fromkeys(cuts if size <= 8 else cuts[:5]) if cut[1] < size]
        for start, length in cuts:
            cut = {name: _cut(each, size, start, length) for name, each in self.tensors.items()}
            # Indices and sizes in the code may have to follow.
            in_range = {
                k: v if is_fractional(v) or v.dtype == torch.bool else v.fmod(length)
                for k, v in cut.items()
            }
            code = re.sub(rf"(?<![\w.]){size}(?![\w.])", str(length), self.case["code"])
            has_indices = not all(
                torch.equal(cut[k], v) for k, v in in_range.items() if v is not cut[k]
            )
            choices = itertools.product(
                [cut, in_range][: 1 + has_indices], {self.case["code"]: 0, code: 0}
            )
            if any(self._try(*choice) for choice in choices):
                return True
        return False

    def _made_up(self, names: list[str]) -> Iterator[Tensors]:
        """Yield values that say nothing of the team's, or only their signs and their magnitude."""
        bounds: list[Callable[[Any, int], Any]] = [
            functools.partial(_full_of, each) for each in numbers_in(self.case["code"])[:4]
        ]
        for way in (*_FOR_ANY_DTYPE, *_FOR_FRACTIONS, *bounds):
            values = {}
            for shift, name in enumerate(names):
                tensor = self.tensors[name]
                fits = way in _FOR_ANY_DTYPE or is_fractional(tensor)
                made = way(tensor, shift) if fits else pattern(tensor, shift)
                values[name] = _laid_out_like(made.to(tensor.dtype), tensor)
            yield values


def _full_of(value: float, tensor: Any, _: int = 0) -> Any:
    return torch.full_like(tensor, value)


# Each takes a tensor, and its place among those of the case. The plainest come first.
_FOR_ANY_DTYPE: list[Callable[[Any, int], Any]] = [
    functools.partial(_full_of, 1),
    functools.partial(_full_of, 0),
    pattern,
    lambda each, _: pattern(each),  # Equal tensors make ties.
]
_FOR_FRACTIONS: list[Callable[[Any, int], Any]] = [
    lambda each, shift: pattern(each, shift).abs() / 2 + 0.125,
    lambda each, _: each.sgn(),
    lambda each, shift: pattern(each, shift) * _magnitude(each),
    lambda each, _: each.sgn() * _magnitude(each),
]


def _cut(tensor: Any, size: int, start: int, length: int) -> Any:
    cut = tensor
    for dim in (dim for dim, each in enumerate(tensor.shape) if each == size):
        cut = cut.narrow(dim, start, length)
    return _laid_out_like(cut, tensor)


def _laid_out_like(values: Any, model: Any) -> Any:
    strides = [stride or 1 for stride in model.stride()]
    return (
        values.contiguous()
        if model.is_contiguous()
        else with_strides(values.contiguous(), values.shape, strides)
    )


def _magnitude(tensor: Any) -> float:
    """Return the power of ten that is nearest to a tensor's largest finite value."""
    sizes = tensor.abs().double()
    largest = float(sizes.masked_fill(~sizes.isfinite(), 0).max()) if sizes.numel() else 0
    return float(10 ** round(math.log10(largest))) if largest else 1.0
