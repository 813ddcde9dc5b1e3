"""Other values for a sample, and the forms of a call that people write and the samples lack."""

from __future__ import annotations

import math
from typing import Any, Callable, Iterator

import torch

_EDGES = (0.0, -0.0, math.inf, -math.inf, 1.0, -1.0)


def variations(name: str, args: Any, kwargs: Any, operator: Any) -> Iterator[tuple[str, Any, Any]]:
    """Yield the name, the arguments and the keywords of each variation of a call."""
    for change in (_with_ties, _with_edges, _emptied):
        yield name, _changed(args, change), _changed(kwargs, change)
    if operator is None or not args or not isinstance(args[0], torch.Tensor):
        return
    word = name.rpartition(".")[2]
    if name == f"torch.{word}" and hasattr(torch.Tensor, word):
        yield f"torch.Tensor.{word}", _changed(args, _with_ties), _changed(kwargs, _with_ties)
    if len(args) == 1 and not name.startswith("torch.Tensor."):
        yield name, (), {"input": args[0], **kwargs}
    if "dim" in kwargs or (len(args) == 1 and not kwargs):
        yield name, args, {**kwargs, "dim": None}
    if operator.supports_out and not name.startswith("torch.Tensor."):
        plain = _changed((args, kwargs), torch.Tensor.detach, only_fractions=False)
        yield name, plain[0], {**plain[1], "out": torch.zeros(0, dtype=args[0].dtype)}


def _changed(value: Any, change: Callable[[Any], Any], only_fractions: bool = True) -> Any:
    if isinstance(value, dict):
        return {key: _changed(each, change, only_fractions) for key, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_changed(each, change, only_fractions) for each in value)
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return value
    if not only_fractions:
        return change(value)
    if value.is_floating_point() or change is _emptied:
        return change(value.detach()).requires_grad_(value.requires_grad)
    return value


def _with_ties(tensor: Any) -> Any:
    """Round to -1, 0 and 1, which equal each other and the usual bounds."""
    largest = float(tensor.abs().max()) if tensor.numel() else 0
    return (tensor / largest * 1.49).round() if 0 < largest < math.inf else tensor.clone()


def _with_edges(tensor: Any) -> Any:
    choices = torch.tensor(_EDGES, dtype=tensor.dtype)
    return choices[torch.randint(len(_EDGES), (tensor.numel(),))].view(tensor.shape)


def _emptied(tensor: Any) -> Any:
    return tensor[:0].clone() if tensor.ndim else tensor.clone()
