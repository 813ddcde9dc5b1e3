"""From the elements of a stored tensor, or a column of numbers, to what is compared of them."""

import itertools
import math
import operator
import random
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness._jobs.rules.runs import Stored

SAMPLE = 8192  # Of a larger tensor, as many elements are compared. All are looked at for NaN.
_SUMS = 8
_SIGNS = random.Random(0).choices((-1.0, 1.0), k=SAMPLE - 1)
_MASKED = 1e30
_BLOCK = 1 << 22  # Elements.
_MAX_SUSPECTS = 4096  # Of one block. A mask has many.
_BFLOAT16 = "bfloat16"
# By the code of `struct`: the top bytes with which a number can be infinite or NaN.
_TOPS = {"d": (0x7F,), "f": (0x7F,), _BFLOAT16: (0x7F,), "e": (0x7C, 0x7D, 0x7E, 0x7F)}
_SUSPECTS = {code: bytes(top & 0x7F in tops for top in range(256)) for code, tops in _TOPS.items()}
_UNSIGNED: dict[int, Any] = {1: "B", 2: "H", 4: "I", 8: "Q"}  # By width.
CODES = {
    "float64": "d",
    "float32": "f",
    "float16": "e",
    "bfloat16": _BFLOAT16,
    "int64": "q",
    "int32": "i",
    "int16": "h",
    "int8": "b",
    "uint8": "B",
    "bool": "?",
}


class Unreadable(Exception):
    """The file is not what its name or its first bytes say."""


class Unsupported(Exception):
    """The file may be whole, but we cannot read its kind or its size."""


@dataclass(frozen=True)
class Tensor:
    """Little-endian elements in a file. Strides are in elements, and None if it is contiguous."""

    data: memoryview
    code: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None

    @property
    def count(self) -> int:
        return math.prod(self.shape)


class _Layout(NamedTuple):
    width: int
    places: Sequence[int]  # Of the sample.
    span: int  # Elements from the first to the last.


def of_tensor(tensor: Tensor) -> Stored:
    width, places, span = _layout(tensor)
    if span * width > len(tensor.data):
        raise Unreadable("a tensor has too few bytes")
    values = _values(tensor, width, places)
    odd = _not_finite(tensor, width, span) if tensor.code in _TOPS else set()
    is_16_bit = tensor.code in ("e", _BFLOAT16)
    is_whole = tensor.code not in _TOPS
    return Stored(_sketch(values), tensor.shape, frozenset(odd), True, is_16_bit, is_whole)


def of_numbers(numbers: Sequence[float]) -> Stored:
    odd = frozenset(_word_for(each) for each in numbers if not math.isfinite(each))
    is_whole = all(map(float.is_integer, numbers))
    return Stored(_sketch(numbers), (len(numbers),), odd, is_tensor=False, is_whole=is_whole)


def _word_for(number: float) -> str:
    return "NaN" if math.isnan(number) else "infinite"


def _sketch(values: Sequence[float]) -> tuple[float, ...]:
    """Return the norm, and sums with random signs. A single number stands for itself."""
    if not abs(norm := math.hypot(*values)) < _MASKED:
        values = [each if abs(each) < _MASKED else 0 for each in values]
        norm = math.hypot(*values)
    if len(values) <= _SUMS:
        return norm, *map(float, values)
    signed = list(map(operator.mul, values, itertools.cycle(_SIGNS)))
    return norm, *(sum(signed[start::_SUMS]) for start in range(_SUMS))


def _layout(tensor: Tensor) -> _Layout:
    width = 2 if tensor.code == _BFLOAT16 else struct.calcsize(tensor.code)
    count, shape = tensor.count, tensor.shape
    step = 1 + max(count - 1, 0) // SAMPLE
    while count and math.gcd(step, count) > 1:  # Or the sample would have only some columns.
        step += 1
    indices = range(0, count, step)
    dense = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    if tensor.strides in (None, dense) or not count:
        return _Layout(width, indices, count)
    axes = list(zip(shape, dense, tensor.strides or (), strict=True))
    places = [sum(i // below % size * stride for size, below, stride in axes) for i in indices]
    return _Layout(width, places, 1 + sum((size - 1) * stride for size, _, stride in axes))


def _values(tensor: Tensor, width: int, places: Sequence[int]) -> Sequence[float]:
    if not places:
        return ()
    units = tensor.data[: len(tensor.data) // width * width].cast(_UNSIGNED[width])
    if isinstance(places, range):
        raw = units[places.start : places.stop : places.step].tobytes()
    else:
        raw = struct.pack(f"={len(places)}{_UNSIGNED[width]}", *map(units.__getitem__, places))
    if tensor.code != _BFLOAT16:
        return struct.unpack(f"<{len(places)}{tensor.code}", raw)
    wide = bytearray(2 * len(raw))  # A bfloat16 is the top half of a float32.
    wide[2::4], wide[3::4] = raw[0::2], raw[1::2]
    return struct.unpack(f"<{len(places)}f", wide)


def _not_finite(tensor: Tensor, width: int, span: int) -> set[str]:
    found: set[str] = set()
    for start in range(0, span, _BLOCK):
        block = bytes(tensor.data[start * width : min(span, start + _BLOCK) * width])
        marks = block[width - 1 :: width].translate(_SUSPECTS[tensor.code])
        places: list[int] = []
        at = marks.find(1)
        while at >= 0 and len(places) < _MAX_SUSPECTS:
            places.append(start + at)
            at = marks.find(1, at + 1)
        values = _values(tensor, width, places)
        found.update(_word_for(each) for each in values if not math.isfinite(each))
    return found
