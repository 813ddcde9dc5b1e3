"""The job's models, which are found in memory since the job never shows them to us."""

from __future__ import annotations

import gc
import re
from typing import Any, NamedTuple

import torch

from .flat_buffers import pieces_of

_WRAPPERS = re.compile(r"(?<![^.])(module|_orig_mod|_forward_module|_\w+_wrapped_module)\.")
_MAX_SEARCHES = 10
_MAX_BUFFERS = 500
_MAX_BUFFER_SIZE = 1 << 20


class Part(NamedTuple):
    """One parameter of a model, as an optimizer holds it."""

    name: str
    tensor: int  # The place, among the optimizer's tensors, of the one that holds it.
    elements: slice | None = None  # Set if that tensor is a flat buffer of several parameters.


class Member(NamedTuple):
    name: str
    module: Any
    key: str


class Models:
    def __init__(self) -> None:
        self._searches = 0
        self._search()

    def _search(self) -> None:
        self._searches += 1
        types = torch.nn.Module
        modules = [each for each in gc.get_objects() if issubclass(type(each), types)]
        modules = [each for each in modules if "_modules" in vars(each)]
        children = {id(child) for each in modules for child in each._modules.values()}
        self.roots = [each for each in modules if id(each) not in children]

    def describe(self, tensors: list[Any]) -> tuple[list[Part], list[Member]]:
        """Return the parameters in an optimizer's tensors, and the buffers of their models.

        The order is the models' own. An optimizer that was given a set has another in each run.
        """
        models = [(root, _parameter_names(root)) for root in self.roots]
        everything = [each for root, _ in models for each in parameters_of(root)]
        pieces = pieces_of(tensors, everything)
        first_use = {id(each.parameter): i for i, each in reversed(list(enumerate(pieces)))}

        def precedence(model: tuple[Any, dict[int, str]]) -> tuple[int, int]:
            uses = (first_use[key] for key in model[1] if key in first_use)
            return -len(model[1]), min(uses, default=0)

        names: dict[int, str] = {}
        buffers = []
        for root, own in sorted(models, key=precedence):
            if first_use.keys() & own.keys() - names.keys():
                names.update({key: name for key, name in own.items() if key not in names})
                buffers += [each for each in _members(root, "_buffers") if _is_small(each)]
        if not names and self._searches < _MAX_SEARCHES:  # The model may be a later one.
            known = {id(root) for root in self.roots}
            self._search()
            if any(id(root) not in known for root in self.roots):
                return self.describe(tensors)
        order = {key: place for place, key in enumerate(names)}
        parts = []
        for each in sorted(pieces, key=lambda each: order.get(id(each.parameter), len(order))):
            name = names.get(id(each.parameter), f"parameter {each.tensor}")
            if each.inner_name:
                name = _WRAPPERS.sub("", name.replace("_flat_param", each.inner_name))
            parts.append(Part(name, each.tensor, each.elements))
        return parts, buffers[:_MAX_BUFFERS]


def parameters_of(model: Any) -> list[Any]:
    return [each.module._parameters[each.key] for each in _members(model, "_parameters")]


def named_modules(model: Any) -> list[tuple[str, Any]]:
    """Return the modules of a model, with the names that they have without any wrapper."""
    modules = torch.nn.Module.named_modules(model)
    return [(_WRAPPERS.sub("", f"{name}.").rstrip("."), module) for name, module in modules]


def _parameter_names(model: Any) -> dict[int, str]:
    members = _members(model, "_parameters")
    return {id(each.module._parameters[each.key]): each.name for each in members}


def _members(root: Any, kind: str) -> list[Member]:
    # Through Module's own method, since FSDP's may start collectives.
    return [
        Member(_WRAPPERS.sub("", f"{prefix}.{key}".lstrip(".")), module, key)
        for prefix, module in torch.nn.Module.named_modules(root)
        for key, value in getattr(module, kind).items()
        if value is not None
    ]


def _is_small(member: Member) -> bool:
    buffer = member.module._buffers[member.key]
    return bool(buffer.is_floating_point() and buffer.numel() <= _MAX_BUFFER_SIZE)
