"""Which of a model's parameters are in the tensors that a framework gives to an optimizer.

DeepSpeed and FSDP pack many parameters into one flat tensor, where a small one's wrong gradient
would be lost. They and Megatron also give the optimizer float32 copies, which have no names.
"""

from __future__ import annotations

import sys
import traceback
from typing import Any, Iterator, NamedTuple


class Piece(NamedTuple):
    parameter: Any  # The model's own.
    tensor: int  # The place, among the optimizer's tensors, of the one that holds it.
    elements: slice | None = None  # None if it is all of that tensor.
    inner_name: str = ""  # Below the module whose flat parameter holds it.


def pieces_of(tensors: list[Any], parameters: list[Any]) -> list[Piece]:
    """Cut an optimizer's tensors at the bounds of these parameters. Call it within a step."""
    held: dict[int, list[tuple[Any, slice | None]]] = {}
    for tensor, parameter, elements in (*_copies(parameters), *_in_deepspeed_groups()):
        held.setdefault(id(tensor), []).append((parameter, elements))
    pieces = []
    for place, tensor in enumerate(tensors):
        own = {
            id(each): Piece(each, place, elements) for each, elements in held.get(id(tensor), ())
        }
        pieces += list(own.values()) or list(_in_fsdp_unit(tensor, place)) or [Piece(tensor, place)]
    return pieces


def _in_fsdp_unit(tensor: Any, place: int) -> Iterator[Piece]:
    for name, shard in zip(getattr(tensor, "_fqns", ()), getattr(tensor, "_shard_param_infos", ())):
        if shard.in_shard:
            yield Piece(tensor, place, _span(shard.offset_in_shard, shard.numel_in_shard), name)


def _copies(parameters: list[Any]) -> Iterator[tuple[Any, Any, slice | None]]:
    """Yield the float32 copy to which each parameter points, and its elements there."""
    for parameter in parameters:
        if (main := getattr(parameter, "main_param", None)) is not None:  # Megatron.
            yield main, parameter, None
        elif mapping := getattr(parameter, "_hp_mapping", None):  # ZeRO 1 and 2.
            address = mapping.hp_fragment_address
            yield mapping.hp_fragment._base, parameter, _span(address.start, address.numel)


def _in_deepspeed_groups() -> Iterator[tuple[Any, Any, slice | None]]:
    """Yield the same for ZeRO 3 and for 16 bits without ZeRO, whose optimizer is our caller."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    callers = (f.f_locals.get("self") for f in frames if "/deepspeed/" in f.f_code.co_filename)
    owner = next((each for each in callers if "fp16_groups" in getattr(each, "__dict__", ())), None)
    own = vars(owner) if owner else {}
    flats = own.get("fp32_partitioned_groups_flat") or own.get("fp32_groups_flat") or ()
    for flat, group in zip(flats, own.get("fp16_groups", ())):
        start = 0
        for parameter in group:
            count = getattr(parameter, "partition_numel", parameter.numel)()
            yield flat, parameter, _span(start, count)
            start += count
    for copies, group in zip(own.get("fp32_groups", ()), own.get("fp16_groups", ())):
        yield from ((copy, parameter, None) for copy, parameter in zip(copies, group))


def _span(start: int, count: int) -> slice:
    return slice(start, start + count)
