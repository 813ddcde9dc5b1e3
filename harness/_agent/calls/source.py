"""A call as Python source, with a variable for each of its tensors."""

from __future__ import annotations

import inspect
import math
import re
from typing import Any, Mapping, Sequence

import torch

from .tensors import NotKept

_MAX_TENSORS, _MAX_ITEMS = 64, 256
_CHANGES_ITS_TENSOR = re.compile(r".*(\.[a-z]\w*_|\.__i(?!n)\w+__|\.__setitem__)")
# Without dropout the rest of these calls can be compared. The numbers are its positions.
_DROPOUT = {"scaled_dot_product_attention": 4, "multi_head_attention_forward": 10}
# The signs and the order of a decomposition's vectors are up to the library.
_ONLY_THE_VALUES = {
    "svd": "[1]",
    "eigh": "[0]",
    "eig": "[0].abs().sort()[0]",
    "eigvals": ".abs().sort()[0]",
    "qr": "[1].abs()",
}


class Source:
    """Collects the tensors of the values that it writes."""

    def __init__(self) -> None:
        self.tensors: dict[str, Any] = {}

    def of(self, value: Any) -> str:
        """Return an expression for a value. Raises NotKept."""
        if isinstance(value, torch.Tensor):
            return self._variable(value)
        if isinstance(value, (list, tuple)):
            if len(value) > _MAX_ITEMS:
                raise NotKept("on a long list")
            items = ", ".join(map(self.of, value))
            comma = "," if len(value) == 1 else ""
            return f"[{items}]" if isinstance(value, list) else f"({items}{comma})"
        if isinstance(value, dict):
            return "{" + ", ".join(f"{self.of(k)}: {self.of(v)}" for k, v in value.items()) + "}"
        if isinstance(value, slice):
            return f"slice({self.of(value.start)}, {self.of(value.stop)}, {self.of(value.step)})"
        return _plain(value)

    def arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
        return ", ".join([*map(self.of, args), *(f"{k}={self.of(v)}" for k, v in kwargs.items())])

    def _variable(self, tensor: Any) -> str:
        for name, known in self.tensors.items():
            if known is tensor:
                return name
        if (number := len(self.tensors)) == _MAX_TENSORS:
            raise NotKept("on a long list")
        name = "abcdefgh"[number] if number < 8 else f"x{number}"
        self.tensors[name] = tensor
        return name


def _plain(value: Any) -> str:
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f'float("{float(value)}")'
    if isinstance(value, complex):
        return f"complex({_plain(value.real)}, {_plain(value.imag)})"
    if isinstance(value, torch.device) or (isinstance(value, str) and value.startswith("cuda:")):
        return repr(torch.device(value).type)
    if value is None or type(value) in (bool, int, str):
        return repr(value)
    if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
        return str(value)
    if isinstance(value, torch.Generator):
        return "None"
    if value is Ellipsis or any(value is each for each in (bool, int, float)):
        return getattr(value, "__name__", "...")
    if type(value).__module__ == "numpy" and getattr(value, "size", 0) <= _MAX_ITEMS:
        return Source().of(value.tolist())
    raise NotKept(f"on a {type(value).__name__}")


def code_of(
    name: str, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any], source: Source
) -> str:
    """Return the lines that make a call and set `result`."""
    word, args, kwargs = name.rpartition(".")[2], list(args), _without_idle(function, kwargs)
    if word in _DROPOUT:
        kwargs.pop("dropout_p", None)
        args[_DROPOUT[word] : _DROPOUT[word] + 1] = [0.0] if args[_DROPOUT[word] :] else []
    lines, first = [], source.of(args[0]) if args else ""
    is_in_place = _CHANGES_ITS_TENSOR.fullmatch(name) or kwargs.get("inplace")
    needs_gradient = bool(args) and getattr(args[0], "requires_grad", False)
    if is_in_place and needs_gradient and torch.is_grad_enabled():  # A leaf may not be changed.
        lines, first = [f"changed = {first}.clone()"], "changed"
    rest = source.arguments(args[1:], kwargs)
    if name.startswith("torch.Tensor.") and args and isinstance(args[0], torch.Tensor):
        call = f"{first}.{word}({rest})"
    else:
        call = f"{name}({', '.join(filter(None, (first, rest)))})"
    if word == "__setitem__":
        lines += [call, f"result = {first}"]
    else:
        lines.append(f"result = {call}{_ONLY_THE_VALUES.get(word, '')}")
    for device, dtype in _autocast():
        lines = [f"with torch.autocast({device!r}, dtype={dtype}):", *(f"    {e}" for e in lines)]
    if torch.get_default_dtype() != torch.float32:
        lines.insert(0, f"torch.set_default_dtype({torch.get_default_dtype()})")
    return "\n".join(lines)


def _without_idle(function: Any, kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the keywords that torch's own functions add, which a later release may not take."""
    if not (kwargs and inspect.isfunction(function)):
        return dict(kwargs)
    defaults = {key: each.default for key, each in inspect.signature(function).parameters.items()}
    return {
        key: value
        for key, value in kwargs.items()
        if not ((value is None or value is False) and defaults.get(key, ...) is value)
        and key != "_stacklevel"
    }


def _autocast() -> list[tuple[str, Any]]:
    if not torch._C._is_any_autocast_enabled():
        return []
    if hasattr(torch, "get_autocast_dtype"):  # From 2.4.
        devices = filter(torch.is_autocast_enabled, ("cpu", "cuda"))
        return [(each, torch.get_autocast_dtype(each)) for each in devices]
    on_cpu = [("cpu", torch.get_autocast_cpu_dtype())] if torch.is_autocast_cpu_enabled() else []
    return on_cpu + (
        [("cuda", torch.get_autocast_gpu_dtype())] if torch.is_autocast_enabled() else []
    )
