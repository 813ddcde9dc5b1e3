"""The public name of each torch function that can be replayed."""

from __future__ import annotations

import re
import sys
import types

import torch

_NAMESPACES = ("nn.functional", "linalg", "fft", "special")
# These compute nothing, return memory as they find it, or reach beyond their arguments.
_NOT_REPLAYED = re.compile(
    r"__(get|set|delete|len|bool|int|float|index|iter|repr|format|hash|array\w*|dlpack\w*|deepcopy"
    r"|reduce_ex|setstate|dir)__|is_\w+|has_\w+|(new_)?empty\w*|new|\w*storage\w*|as_strided_?"
    r"|size|n?dim(ension)?|numel|nelement|stride|element_size|data_ptr|get_device|item|tolist|numpy"
    r"|detach_?|backward|register_\w+|retain_grad|requires_grad_|set_|resize_\w*|share_memory_"
    r"|pin_memory|record_stream|from_\w+|frombuffer|cpu|cuda|_(?!_|native_m|transformer|foreach)\w+"
)
_FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType, type(str.join), type(str.__len__))


def public_names() -> dict[int, str]:
    """Return the names by the ids of their functions."""
    spaces = {f"torch.{each}": vars(sys.modules[f"torch.{each}"]) for each in _NAMESPACES}
    spaces["torch"] = vars(torch)
    spaces["torch.Tensor"] = {
        k: v for c in torch.Tensor.__mro__[-2::-1] for k, v in vars(c).items()
    }
    found: dict[int, str] = {}
    for is_own_name in (True, False):  # An alias is taken only for what has no other name.
        for space, members in spaces.items():
            for word, member in list(members.items()):
                is_replayed = type(member) in _FUNCTIONS and not _NOT_REPLAYED.fullmatch(word)
                if is_replayed and (not is_own_name or member.__name__.endswith(word)):
                    found.setdefault(id(member), f"{space}.{word}")
    return found
