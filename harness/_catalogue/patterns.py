"""The patterns of a trigger's `uses`: a dotted name, and conditions on a call's arguments."""

import ast
import functools
import itertools
import re
from dataclasses import dataclass

MAX_LENGTH = 1000
_MAX_NAMES = 500
_NAME = re.compile(r"[A-Za-z_]\w*(\.[\w*]+)*", re.ASCII)
_POSITION = re.compile(r"@(\d{1,2})\s*=")
_WORDS = ("absent", "int", "float", "str", "bool", "list", "tuple", "dict", "function")
_AT = "__at_"  # Stands for `@`, so that Python can parse the arguments.


@dataclass(frozen=True)
class Argument:
    keyword: str | None
    position: int | None
    value: ast.expr


@dataclass(frozen=True)
class Pattern:
    written: str  # The name as the header writes it, with any braces.
    names: tuple[str, ...]  # One for each choice in the braces. They may hold `*`.
    is_call: bool
    arguments: tuple[Argument, ...]


@functools.lru_cache(maxsize=4096)
def parse_pattern(text: str) -> Pattern:
    """Parse a pattern. Raises ValueError, with words for its author."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a pattern has at most {MAX_LENGTH} characters")
    name, bracket, rest = text.strip().partition("(")
    arguments = _arguments(bracket + rest) if bracket else ()
    return Pattern(name.strip(), _names(name.replace(" ", "")), bool(bracket), arguments)


def _names(written: str) -> tuple[str, ...]:
    # Splitting leaves the contents of braces at the odd places.
    pieces = re.split(r"\{([^{}]*)\}", written)
    choices = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)]
    names = tuple(map("".join, itertools.islice(itertools.product(*choices), _MAX_NAMES + 1)))
    if len(names) > _MAX_NAMES:
        raise ValueError(f"a pattern stands for at most {_MAX_NAMES} names")
    if not all(map(_NAME.fullmatch, names)):
        raise ValueError(f"'{written}' is not a dotted name such as torch.optim.{{Adam,AdamW}}")
    return names


def _arguments(text: str) -> tuple[Argument, ...]:
    try:
        call = ast.parse("f" + _POSITION.sub(rf"{_AT}\1=", text), mode="eval").body
    except (SyntaxError, MemoryError, RecursionError):
        call = None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.args:
        raise ValueError(f"write the arguments {text} as (NAME=VALUE) or (NAME@POSITION=VALUE)")
    arguments = []
    for each in call.keywords:
        if each.arg is None or not _is_value(each.value):
            raise ValueError(
                f"'{ast.unparse(each.value)}' is not a literal, a dotted name, a type, '...' or "
                "'absent', or such values joined by 'or'"
            )
        keyword, _, position = each.arg.partition(_AT)
        arguments.append(Argument(keyword or None, int(position) if position else None, each.value))
    return tuple(arguments)


def _is_value(node: ast.expr) -> bool:
    match node:
        case ast.BoolOp(op=ast.Or(), values=values) | ast.Tuple(elts=values) | ast.List(values):
            return all(map(_is_value, values))
        case ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand):
            return _is_value(operand)
        case ast.Name(id=word):
            return word in _WORDS
        case ast.Attribute():
            return bool(_NAME.fullmatch(ast.unparse(node)))
    return isinstance(node, ast.Constant)
