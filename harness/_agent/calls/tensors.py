"""Tensors as plain data that every release can read, with or without numpy."""

from __future__ import annotations

import ctypes
import math
from typing import Any, Dict

import torch

Packed = Dict[str, Any]
_WHOLE, _WHOLE_OF_INTEGERS, _SAMPLE = 1 << 15, 1 << 18, 1 << 14  # Elements.


class NotKept(Exception):
    """A call cannot be made again. The message says why."""


def is_fractional(tensor: Any) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def packed(tensor: Any, *, whole: bool = False) -> Packed:
    """Return a tensor's layout and values. Of a large one only the first rows are kept."""
    if type(tensor) not in (torch.Tensor, torch.nn.Parameter):
        raise NotKept(f"on a {type(tensor).__name__}")
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        raise NotKept("on a sparse, nested or quantized tensor")
    # FSDP frees a parameter's memory and keeps its shape.
    if tensor.device.type == "meta" or (tensor.numel() and not tensor.untyped_storage().size()):
        raise NotKept("on a tensor with no values")
    values = _without_repeats(tensor.detach())
    if not whole and values.numel() > (_WHOLE if is_fractional(tensor) else _WHOLE_OF_INTEGERS):
        row = values.shape[-1]
        values = values.take(torch.arange(_SAMPLE // row * row or _SAMPLE, device=values.device))
    values = values.resolve_conj().resolve_neg().cpu().contiguous()
    size = values.numel() * values.element_size()
    return {
        "dtype": str(tensor.dtype).rpartition(".")[2],
        "shape": tuple(tensor.shape),
        "strides": tensor.stride(),
        "device": tensor.device.type,
        "requires_grad": tensor.requires_grad and torch.is_grad_enabled(),
        "bytes": ctypes.string_at(values.data_ptr(), size) if size else b"",
    }


def unpacked(given: Packed) -> Any:
    """Return a tensor with the recorded shape, strides and device."""
    dtype, shape, strides = getattr(torch, given["dtype"]), given["shape"], given["strides"]
    if not given["bytes"]:
        return torch.zeros(shape, dtype=dtype, device=given["device"])
    own = [size if stride else 1 for size, stride in zip(shape, strides)]
    values = torch.frombuffer(bytearray(given["bytes"]), dtype=torch.uint8).view(dtype)
    values = _filled(values.to(given["device"]), math.prod(own)).view(own)
    return with_strides(values, shape, strides)


def with_strides(values: Any, shape: Any, strides: Any) -> Any:
    """Return the values with their dimensions in the order of these strides, and gaps kept."""
    order = sorted(range(len(shape)), key=lambda dim: -strides[dim])
    if order != sorted(order):
        back = [order.index(dim) for dim in range(len(order))]
        values = values.permute(order).contiguous().permute(back)
    sizes = [(stride, size) for stride, size in zip(strides, values.shape) if size > 1]
    if sizes and min(sizes)[0] > 1:  # Kernels for strided tensors are other kernels.
        values = torch.stack([values, values], dim=-1)[..., 0]
    return values.expand(shape) if values.shape != tuple(shape) else values


def _without_repeats(tensor: Any) -> Any:
    for dim, stride in enumerate(tensor.stride()):
        if not stride and tensor.shape[dim] > 1:
            tensor = tensor.narrow(dim, 0, 1)
    return tensor


def _filled(sample: Any, count: int) -> Any:
    """Repeat a sample. Each copy is a little smaller, so that no ties are made up."""
    copies = -(-count // len(sample))
    if copies == 1:
        return sample.clone()
    if not is_fractional(sample) or sample.element_size() == 1:
        return sample.repeat(copies)[:count]
    factors = 1 - torch.arange(copies, device=sample.device) / (4 * copies)
    return (factors[:, None] * sample).to(sample.dtype).view(-1)[:count]
