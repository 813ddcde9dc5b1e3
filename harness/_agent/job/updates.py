"""What one call of an optimizer does to each parameter, measured on a sample of its elements.

An update can be a millionth of its weights, so the weights' own sketches hardly show it. And Adam
turns a gradient that is nearly zero into a whole step of either sign, so two healthy updates can
be far apart. So elements count less as their gradient nears zero, and only three lengths are kept.
"""

from __future__ import annotations

import math
from typing import Any

import torch

from .sketch import flattened

_SAMPLE = 2048
_SURE_GRADIENT = 0.3  # As a share of the parameter's typical one. From here on it counts in full.
_FLOAT32 = 2.0**-23


class Samples:
    """Create it before the update. Tensors are given by their places, and None is left out."""

    def __init__(self, weights: list[Any]) -> None:
        self._places: dict[Any, list[int]] = {}  # By device.
        for place, tensor in enumerate(weights):
            if tensor is not None and flattened(tensor).numel():
                self._places.setdefault(tensor.device, []).append(place)
        self._before = self._tables(weights)
        self._gradients: dict[Any, Any] = {}

    def note_gradients(self, gradients: list[Any]) -> None:
        self._gradients = self._tables(gradients)

    def measure(self, weights: list[Any]) -> dict[int, list[float]]:
        """Return, for each update, four lengths.

        They are its own, that along the gradient, that along the weights, and the most that
        rounding the weights can have added to those.
        """
        found = {}
        for device, after in self._tables(weights).items() if self._gradients else ():
            places, before = self._places[device], self._before[device]
            gradient = _padded(self._gradients[device], before).nan_to_num(0, 0, 0)
            move = _padded(after, before) - before
            typical = gradient.norm(dim=1) / (gradient != 0).sum(1).clamp(min=1).sqrt()
            sureness = gradient.abs() / (_SURE_GRADIENT * typical[:, None]).clamp(min=1e-300)
            update = move * sureness.clamp(max=1)
            columns = [update.norm(dim=1), _along(update, gradient), _along(update, before)]
            columns += [before.norm(dim=1), before.abs().amax(1), move.abs().amax(1)]
            for place, row in zip(places, torch.stack(columns, 1).tolist()):
                found[place] = [*row[:3], _rounding(weights[place], *row[3:])]
        return found

    def _tables(self, tensors: list[Any]) -> dict[Any, Any]:
        """Return a copy of the samples, in one table for each device and one row for each."""
        tables = {}
        for device, places in self._places.items():
            rows = [_sample(tensors[place], device) for place in places]
            tables[device] = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).double()
        return tables


def joined(updates: list[list[float]]) -> list[float]:
    """Return the lengths of several parameters' updates as those of one."""
    own, along_gradient, along_weights, rounding = zip(*updates)
    scale = math.sqrt(len(updates))
    return [
        math.hypot(*own),
        sum(along_gradient) / scale,
        sum(along_weights) / scale,
        math.hypot(*rounding),
    ]


def _sample(tensor: Any, device: Any) -> Any:
    if tensor is None:
        return torch.zeros(1, dtype=torch.float32, device=device)
    flat = flattened(tensor)
    stride = 1 + (len(flat) - 1) // _SAMPLE
    while len(flat) and math.gcd(stride, len(flat)) > 1:  # Or it would see only some columns.
        stride += 1
    return flat[:: max(stride, 1)].to(device, torch.float32)


def _padded(table: Any, like: Any) -> Any:
    return torch.nn.functional.pad(table, (0, like.shape[1] - table.shape[1]))


def _along(update: Any, direction: Any) -> Any:
    return (update * direction).sum(1) / direction.norm(dim=1).clamp(min=1e-300)


def _rounding(weights: Any, norm: float, largest: float, largest_move: float) -> float:
    if weights is None or weights.element_size() > 2:
        return _FLOAT32 * norm
    # A few 16-bit weights may round the other way. One whose last digit is far above any update
    # does not move on either release.
    return 3 * min(torch.finfo(weights.dtype).eps * largest, largest_move)
