"""Sketches: a few numbers that stand for a tensor, and are as far apart as their tensors are.

A sketch is the tensor's norm, and then sums of its elements with random signs. The distance
between two sketches estimates that between their tensors, within a factor of about two. Making
one reads the tensor once, and needs 16 MB at most unless the tensor is sparse or not contiguous.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import random
from collections.abc import Mapping
from typing import Any, Iterator

import torch

SUMS = 8
_COLUMNS = 4093  # A prime, so that rows do not line up with the tensor's own.
_ROWS = 1024
_MASKED = 1e30
_MAX_TENSORS = 16  # Of a batch, or of what a model returns.


def local_part(tensor: Any) -> Any:
    """Return this rank's own elements. Any operation on a DTensor might be a collective."""
    return getattr(tensor, "_local_tensor", tensor).detach()


def has_elements(tensor: Any) -> bool:
    """Tell whether a tensor's numbers can be read, unlike those of a meta, lazy or freed one."""
    if not torch.is_tensor(tensor) or torch.nn.parameter.is_lazy(tensor):
        return False
    part = getattr(tensor, "_local_tensor", tensor)
    if part.is_meta or part.is_nested or torch._C._functorch.is_functorch_wrapped_tensor(part):
        return False
    is_plain = type(part) in (torch.Tensor, torch.nn.Parameter) and part.layout == torch.strided
    return not (is_plain and part.numel() and not part.untyped_storage().nbytes())


def flattened(tensor: Any) -> Any:
    """Return this rank's elements as a row of real numbers."""
    part = local_part(tensor)
    part = part if part.layout == torch.strided else part.to_dense()
    part = part.dequantize() if part.is_quantized else part
    return (torch.view_as_real(part.resolve_conj()) if part.is_complex() else part).reshape(-1)


def sketch(tensor: Any, *, may_be_masked: bool = False) -> Any:
    """Return a sketch on the tensor's device, without waiting for that device.

    With `may_be_masked`, infinite and huge elements count as zero, or they would hide all others.
    """
    flat = flattened(tensor)
    as_float = _unmasked if may_be_masked else torch.Tensor.float
    rows, columns = _signs(flat.device)
    whole = flat.numel() // _COLUMNS * _COLUMNS
    folded = as_float(flat[whole:])
    if whole:
        folded = torch.nn.functional.pad(folded, (0, _COLUMNS - len(folded)))
        for index, block in enumerate(flat[:whole].view(-1, _COLUMNS).split(_ROWS)):
            signs = rows[index % _ROWS :][: len(block)]
            # With `out`, autocast leaves the operation in float32.
            torch.addmv(folded, as_float(block).t(), signs, out=folded)
    folded = folded.double()
    return torch.cat([folded.norm()[None], folded @ columns[: len(folded)]])


def _unmasked(block: Any) -> Any:
    block = block.float()
    return block.masked_fill(block.abs() > _MASKED, 0)


def add(total: Any, more: Any) -> Any:
    """Return the sketch of two tensors in a row. Their order matters."""
    if total is None:
        return more
    more = more.to(total.device)
    turned = torch.cat([total[2:], -total[1:2]])
    return torch.cat([torch.hypot(total[:1], more[:1]), turned + more[1:]])


@functools.lru_cache(maxsize=None)
def _signs(device: Any) -> tuple[Any, Any]:
    source = random.Random(0)  # Not torch's generator, which belongs to the job.
    rows = source.choices((-1.0, 1.0), k=2 * _ROWS)
    columns = source.choices((-1.0, 1.0), k=_COLUMNS * SUMS)
    return (
        torch.tensor(rows, dtype=torch.float32, device=device),
        torch.tensor(columns, dtype=torch.float64, device=device).view(-1, SUMS) / SUMS**0.5,
    )


def tensors_in(data: Any) -> Iterator[tuple[str, Any]]:
    """Return the first tensors of a nested value, each with its path, such as `['logits']`."""
    return itertools.islice(_nested_tensors(data, "", 0), _MAX_TENSORS)


def _nested_tensors(data: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    if dataclasses.is_dataclass(type(data)) and not isinstance(data, Mapping):
        data = {each.name: getattr(data, each.name, None) for each in dataclasses.fields(data)}
    if has_elements(data):
        yield path, data
    elif isinstance(data, (Mapping, list, tuple)) and depth < 4:
        entries = data.items() if isinstance(data, Mapping) else enumerate(data)
        for key, value in itertools.islice(entries, 4 * _MAX_TENSORS):
            yield from _nested_tensors(value, f"{path}[{key!r}]", depth + 1)


def listed(sketches: dict[str, Any]) -> dict[str, list[float]]:
    return {name: each.tolist() for name, each in sketches.items()}
