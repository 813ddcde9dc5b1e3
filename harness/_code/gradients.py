"""The signs that no gradient flows through a call."""

import ast
from collections.abc import Iterable

from harness._base.syntax import last_word

# What these give has no gradient, and what they are called on gets none.
CUTS_THE_GRAPH = {"data", "detach", "item", "tolist", "numpy", "long", "int", "round", "argmax"}
_MODES = {"no_grad": False, "inference_mode": False, "enable_grad": True}


def mode_set_by(managers: Iterable[ast.expr], otherwise: bool) -> bool:
    """Tell whether gradients are on within some context managers or decorators."""
    for each in managers:
        if not getattr(each, "args", None):  # `inference_mode(flag)` may go either way.
            otherwise = _MODES.get(last_word(getattr(each, "func", each)), otherwise)
    return otherwise


def is_cut_off(call: ast.Call, *, is_method: bool) -> bool:
    """Tell whether the tensor that a call works on is cut off from the graph."""
    tensors = [getattr(call.func, "value", None)] if is_method else call.args[:1]
    return bool(tensors) and _has_no_gradient(tensors[0])


def _has_no_gradient(node: ast.expr | None) -> bool:
    match node:
        case ast.Attribute(attr=word) | ast.Call(ast.Attribute(attr=word)) if (
            word in CUTS_THE_GRAPH
        ):
            return True
        case ast.Call(ast.Attribute(ast.Name("torch")), [only]):
            return _has_no_gradient(only)
        case ast.Call(ast.Attribute(owner), []) | ast.Subscript(owner):
            return _has_no_gradient(owner)
    return False
