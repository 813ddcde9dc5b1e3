"""What goes into and out of each layer in the first step, to tell where two runs part."""

from __future__ import annotations

import functools
from typing import Any

import torch

from .hooks import OwnWork
from .models import named_modules
from .outputs import name_of
from .sketch import listed, sketch, tensors_in

_MAX_LAYERS = 2000
_KINDS = ("layers", "layer_gradients"), ("layer_inputs", "layer_input_gradients")


class Layers:
    def __init__(self, own_work: OwnWork) -> None:
        self._own_work = own_work
        self._awaited: dict[int, str] = {}  # Names, by the id of their module.
        self._compiled: dict[int, str] = {}
        # By kind, and then in the order in which the layers returned.
        self._sketches: dict[str, dict[str, Any]] = {kind: {} for pair in _KINDS for kind in pair}

    def await_those_of(self, model: Any) -> None:
        for name, module in named_modules(model):
            if name and name not in self._sketches["layers"] and len(self._awaited) < _MAX_LAYERS:
                self._awaited[id(module)] = name

    def await_compiled(self, model: Any) -> None:
        """Await a compiled module or function as a whole, since nothing inside it can be seen."""
        if id(model) not in self._compiled and len(self._compiled) < _MAX_LAYERS:
            name = (
                self._awaited.get(id(model))
                or f"{name_of(model)}, number {len(self._compiled) + 1}"
            )
            self._awaited[id(model)] = self._compiled[id(model)] = f"the compiled {name}"

    def awaits(self, module: Any) -> bool:
        return id(module) in self._awaited

    def note(self, module: Any, inputs: Any, output: Any) -> None:
        name = self._awaited.pop(id(module))
        for value, (kind, of_gradient) in zip((output, inputs), _KINDS):
            tensor: Any = next((each for _, each in tensors_in(value)), None)
            if type(tensor) is torch.Tensor:  # A subclass may stand for work that is still to do.
                self._sketches[kind].setdefault(name, sketch(tensor, may_be_masked=True))
                if tensor.grad_fn:
                    tensor.register_hook(functools.partial(self._note_gradient, of_gradient, name))

    def _note_gradient(self, kind: str, name: str, gradient: Any) -> None:
        if gradient is not None:
            with self._own_work():
                self._sketches[kind].setdefault(name, sketch(gradient))

    def taken(self) -> dict[str, dict[str, list[float]]]:
        """Return the sketches by kind, and await no more."""
        sketches, self._awaited = self._sketches, {}
        self._sketches = {kind: {} for kind in sketches}
        return {kind: listed(each) for kind, each in sketches.items()}
