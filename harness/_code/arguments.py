"""Whether a call's arguments meet a pattern's conditions: yes, no, or None if it cannot be told."""

import ast
from collections.abc import Iterable

from harness._base.syntax import is_none, last_word, string_of
from harness._catalogue.patterns import Argument
from harness._code.names import is_torch, spellings
from harness._code.scope import UNKNOWN, Imported, Instance, Scope, Written, look_up
from harness._code.uses import Call

_MAX_DEPTH = 8  # Of variables that are assigned from variables.
_TYPES = {ast.List: "list", ast.Tuple: "tuple", ast.Dict: "dict", ast.JoinedStr: "str"}
_TYPES |= {ast.ListComp: "list", ast.DictComp: "dict", ast.Lambda: "function"}


def meets(call: Call, arguments: Iterable[Argument]) -> bool | None:
    return all_of(_meets(call, argument) for argument in arguments)


def all_of(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return False if False in found else None if None in found else True


def _any_of(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return True if True in found else None if None in found else False


def _agreed(answers: Iterable[bool | None]) -> bool | None:
    found = set(answers)
    return found.pop() if len(found) == 1 else None


def _meets(call: Call, wanted: Argument) -> bool | None:
    for keyword in call.keywords:
        if keyword.arg and keyword.arg == wanted.keyword:
            return _is(keyword.value, call.scope, wanted.value)
    if wanted.position is not None:
        before = call.arguments[: wanted.position + 1]
        if any(isinstance(each, ast.Starred) for each in before):
            return None
        if len(before) > wanted.position:
            return _is(before[-1], call.scope, wanted.value)
    options = (keyword.value for keyword in call.keywords if keyword.arg is None)
    has_options = wanted.keyword and any(_may_hold(o, wanted.keyword, call.scope) for o in options)
    if has_options or call.is_partial:
        return None
    return may_be_absent(wanted)


def _may_hold(options: ast.expr, keyword: str, scope: Scope) -> bool:
    """Tell whether `**options` may pass a keyword. A dict that is written out shows its keys."""
    for value, _ in look_up(options, scope) if type(options) is ast.Name else UNKNOWN:
        match value.node if isinstance(value, Written) else options:
            case ast.Dict(keys):
                words = list(map(string_of, keys))
            case ast.Call(ast.Name("dict"), [], keywords):
                words = [each.arg or "" for each in keywords]
            case _:
                return True
        if keyword in words or "" in words:
            return True
    return False


def is_unusual(wanted: Argument) -> bool:
    """Tell whether few computed values meet a condition: zero, no bool, or a mixed tuple."""
    written = ast.unparse(wanted.value)
    is_zero = written in ("0", "0.0", "0 or 0.0") and wanted.keyword is not None
    return is_zero or written == "not bool" or isinstance(wanted.value, ast.Tuple)


def may_be_absent(wanted: Argument) -> bool:
    choices = wanted.value.values if isinstance(wanted.value, ast.BoolOp) else [wanted.value]
    return any(getattr(choice, "id", None) == "absent" for choice in choices)


def _is(given: ast.expr, scope: Scope, wanted: ast.expr, depth: int = 0) -> bool | None:
    """Tell whether an argument that is passed has the wanted value."""
    match wanted:
        case ast.Constant(value) if value is ...:
            return True
        case ast.Name("absent"):
            return False
        case ast.BoolOp(values=choices):
            return _any_of(_is(given, scope, choice, depth) for choice in choices)
        case ast.UnaryOp(ast.Not(), operand):
            answer = _is(given, scope, operand, depth)
            return None if answer is None else not answer
    if isinstance(given, ast.IfExp):
        return _agreed(_is(each, scope, wanted, depth) for each in (given.body, given.orelse))
    if isinstance(given, ast.Name | ast.Attribute):
        held = look_up(given, scope) if depth < _MAX_DEPTH else ()
        return _agreed(_holds(value, wanted, depth) for value, _ in held)
    return _is_written_as(given, scope, wanted, depth)


def _holds(value: object, wanted: ast.expr, depth: int) -> bool | None:
    if isinstance(value, Written) and value.is_function:
        return wanted.id == "function" if isinstance(wanted, ast.Name) else None
    if isinstance(value, Written):
        return _is(value.node, value.scope, wanted, depth + 1)
    if isinstance(value, Imported) and is_torch(value.name):
        if isinstance(wanted, ast.Attribute):
            return bool(set(spellings(value.name)) & set(spellings(ast.unparse(wanted))))
        # A member of an enumeration, such as Backend.GLOO, may stand for a string.
        return None if isinstance(getattr(wanted, "value", None), str) else False
    is_object = isinstance(value, Instance) and is_torch(value.of)
    return False if is_object and (is_none(wanted) or last_word(wanted) == "function") else None


def _gives(given: ast.expr, wanted: ast.expr) -> bool | None:
    """Tell what the type alone tells of a computed value, such as `len(x)` or `x.shape[0]`."""
    match given:
        case ast.Call(ast.Name("int" | "float" | "bool" | "list" | "tuple" as kind)):
            pass
        case ast.Call(ast.Name("len")) | ast.Subscript(ast.Attribute(attr="shape"), ast.Constant()):
            kind = "int"
        case ast.Call(ast.Attribute(attr="size"), [_]) | ast.Call(ast.Attribute(attr="numel")):
            kind = "int"
        case _:
            return None
    if isinstance(wanted, ast.Name):
        return wanted.id == kind
    return False if is_none(wanted) else None


def _is_written_as(given: ast.expr, scope: Scope, wanted: ast.expr, depth: int) -> bool | None:
    unsigned = given.operand if isinstance(given, ast.UnaryOp) else given
    kind = _TYPES.get(type(given))
    if isinstance(unsigned, ast.Constant):
        kind = type(unsigned.value).__name__
    if kind is None:
        return _gives(given, wanted)
    if isinstance(wanted, ast.Name):
        return wanted.id == kind
    if isinstance(wanted, ast.Tuple | ast.List) and isinstance(given, ast.Tuple | ast.List):
        if any(isinstance(each, ast.Starred) for each in given.elts):
            return None
        pairs = zip(given.elts, wanted.elts, strict=False)
        same_length = len(given.elts) == len(wanted.elts)
        return same_length and all_of(_is(a, scope, b, depth) for a, b in pairs)
    if isinstance(given, ast.Constant) and isinstance(wanted, ast.Constant):
        return given.value == wanted.value
    if isinstance(given, ast.JoinedStr | ast.ListComp):
        return False if is_none(wanted) else None
    return ast.unparse(given) == ast.unparse(wanted)
