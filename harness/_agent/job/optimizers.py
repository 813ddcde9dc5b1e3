"""One of a job's optimizers: its parameters, and their sketches around each of its updates."""

from __future__ import annotations

import math
from typing import Any

from .models import Member, Models, Part
from .sketch import add, flattened, has_elements, listed, sketch
from .updates import Samples, joined


class Optimizer:
    """Sketches are keyed by the place of their parameter, since releases may name it otherwise."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.tensors: list[Any] = []
        self._parts: list[Part] = []
        self._buffers: list[Member] = []
        self._share = 1  # How many neighbouring parameters have one sketch.
        self._samples: Samples | None = None
        self._gradients: dict[str, Any] | None = None

    def describe(self, tensors: list[Any], models: Models, most_sketches: int) -> list[str]:
        """Find the parameters in these tensors, and return a name for each sketch."""
        self._parts, self._buffers = models.describe(tensors)
        self._share = math.ceil(len(self._parts) / most_sketches)
        del self._buffers[most_sketches:]
        more = f" or the {self._share - 1} after it" if self._share > 1 else ""
        return [each.name + more for each in self._parts[:: self._share]]

    def begin_update(self) -> None:
        self._samples, self._gradients = Samples(self._cut(self.tensors)), None

    def note_gradients(self) -> None:
        """Sketch the gradients, once in each update. A closure may compute them several times."""
        if self._samples and self._gradients is None:
            gradients = self._cut([_gradient_of(each) for each in self.tensors])
            self._samples.note_gradients(gradients)
            self._gradients = self._sketches(gradients)

    def weights(self) -> dict[str, list[float]]:
        return listed(self._sketches(self._cut(self.tensors)))

    def end_update(self) -> dict[str, dict[str, list[float]]]:
        """Return the sketches of the update that has just been made, by their kinds."""
        samples, self._samples = self._samples, None
        updates: dict[str, list[list[float]]] = {}
        for index, lengths in samples.measure(self._cut(self.tensors)).items() if samples else ():
            updates.setdefault(str(index // self._share), []).append(lengths)
        buffers = {each.name: each.module._buffers.get(each.key) for each in self._buffers}
        return {
            "gradients": listed(self._gradients or {}),
            "updates": {place: joined(lengths) for place, lengths in updates.items()},
            "weights": self.weights(),
            "buffers": listed({n: sketch(b) for n, b in buffers.items() if has_elements(b)}),
        }

    def _cut(self, tensors: list[Any]) -> list[Any]:
        """Return each parameter's part of these tensors, or None where it has no elements."""
        whole = [each if has_elements(each) else None for each in tensors]
        return [
            whole[each.tensor]
            if each.elements is None or whole[each.tensor] is None
            else flattened(whole[each.tensor])[each.elements]
            for each in self._parts
        ]

    def _sketches(self, parts: list[Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for index, part in enumerate(parts):
            if part is not None:
                place = str(index // self._share)
                found[place] = add(found.get(place), sketch(part))
        return found


def _gradient_of(tensor: Any) -> Any:
    # Megatron's optimizer with lower precision reads a gradient whose dtype is not its parameter's.
    return getattr(tensor, "decoupled_grad", None) if tensor.grad is None else tensor.grad
