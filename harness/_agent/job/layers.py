"""What each layer returns in the first forward pass of training, to tell where two runs part."""

from __future__ import annotations

from typing import Any

import torch

from .models import named_modules
from .sketch import listed, sketch, tensors_in

_MAX_LAYERS = 2000


class Layers:
    def __init__(self) -> None:
        self._awaited: dict[int, str] = {}  # Names, by the id of their module.
        self._sketches: dict[str, Any] = {}  # In the order in which the layers returned.

    def await_those_of(self, model: Any) -> None:
        for name, module in named_modules(model):
            if name and name not in self._sketches and len(self._awaited) < _MAX_LAYERS:
                self._awaited[id(module)] = name

    def awaits(self, module: Any) -> bool:
        return id(module) in self._awaited

    def note(self, module: Any, output: Any) -> None:
        name = self._awaited.pop(id(module))
        tensor = next((each for _, each in tensors_in(output)), None)
        if type(tensor) is torch.Tensor:  # A subclass may stand for work that is still to be done.
            self._sketches.setdefault(name, sketch(tensor, may_be_masked=True))

    def taken(self) -> dict[str, list[float]]:
        """Return the sketches, and await no more."""
        sketches, self._sketches, self._awaited = self._sketches, {}, {}
        return listed(sketches)
