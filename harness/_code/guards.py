"""Working out whether a line is reached on one torch, from the version checks around it.

Only literals, torch's version and a few pure operations on them are evaluated. No code is run.
"""

import ast
import enum
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from packaging.version import Version

from harness._base.syntax import last_word
from harness._base.versions import release_of
from harness._code.names import is_torch
from harness._code.scope import NOT_REPLACED, Guard, Imported, Scope, Test, Try, Written, look_up
from harness._code.version_checks import bound_of, is_about_torchs_version

_MAX_STEPS = 400  # For one test, since a flag can be made of flags.
_MAKES_A_VERSION = re.compile(r"_?(parse|\w*Version|(parse|digit)_version|version_parse)")
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, among: item in among,
    ast.NotIn: lambda item, among: item not in among,
}
_PARTS_OF_A_VERSION = ("base_version", "release", "major", "minor")
_CONVERSIONS = {"int": int, "float": float, "str": str, "tuple": tuple, "list": list, "bool": bool}


class Open(enum.Enum):
    """Stands for a value that cannot be worked out by reading the code."""

    ORDINARY = "the value does not depend on torch"
    DOUBTFUL = "the value depends on torch, in a way that could not be read"


Truth = bool | Open
Conditions = tuple[Test | Try, ...]


@dataclass(frozen=True)
class Torch:
    """One side of an upgrade, as far as a guard can ask about it."""

    release: Version | None
    has: Callable[[str], bool | None] = lambda name: None

    @classmethod
    def of(cls, version: str | None) -> "Torch":
        # A nightly counts as the release that it leads to.
        return cls(release_of(release_of(version).base_version) if version else None)


class _TorchVersion(str):
    """`torch.__version__`, which compares as a version and not as text."""


def conditions_of(line: Guard | None, binding: Guard | None, asked: set[str]) -> Conditions:
    """Return what must hold of torch for a line to run, with the binding of a name that it uses.

    The names that these conditions test for are added to `asked`.
    """
    own, bound = _on_torch(line, asked.add), _on_torch(binding, asked.add)
    around = (each for each in own if not (isinstance(each, Try) and each.is_its_body))
    return (*around, *(each for each in bound if each not in own))


def _on_torch(guard: Guard | None, ask: Callable[[str], bool | None]) -> Conditions:
    waiting = []
    while guard and guard.on_torch is None:
        waiting.append(guard)
        guard = guard.outer
    found = (guard.on_torch if guard else None) or ()
    for each in reversed(waiting):
        # Set early to end a recursion: the test may read a variable assigned under this guard.
        each.on_torch = found
        if isinstance(each.condition, Test):
            trial = _Evaluation(Torch(None, ask))
            trial.holds(each.condition)
            if trial.depends_on_torch:
                found += (each.condition,)
        elif each.condition:  # The body of a `try` may not have been read to its end yet.
            found += (each.condition,)
        each.on_torch = found
    return found


def is_reached(conditions: Conditions, torch: Torch) -> bool | None:
    """Tell whether a line under these conditions can run, or return None if in doubt."""
    truth = _all(_Evaluation(torch).holds(each) for each in conditions)
    return None if truth is Open.DOUBTFUL else truth is not False


def _all(truths: Iterable[Truth]) -> Truth:
    found = list(truths)
    return next((each for each in (False, Open.DOUBTFUL, Open.ORDINARY) if each in found), True)


def _not(truth: Truth) -> Truth:
    return truth if isinstance(truth, Open) else not truth


def _truth(value: Any) -> Truth:
    return value if isinstance(value, Open) else bool(value)


def _apply(operation: Callable[..., Any], *values: Any) -> Any:
    for kind in (Open.DOUBTFUL, Open.ORDINARY):
        if any(value is kind for value in values):
            return kind
    try:
        return operation(*values)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return Open.DOUBTFUL


def _unreadable(operands: Sequence[Any]) -> Open:
    """Return the value of an operation that we do not know, from the values of its operands."""
    is_about_torch = any(value is Open.DOUBTFUL or _is_version(value) for value in operands)
    return Open.DOUBTFUL if is_about_torch else Open.ORDINARY


def _is_version(value: Any) -> bool:
    return isinstance(value, _TorchVersion | Version)


def _compare(kind: type, left: Any, right: Any) -> Any:
    is_version = _is_version(left) or _is_version(right)
    if is_version and kind not in (ast.In, ast.NotIn, ast.Is, ast.IsNot):
        left, right = _as_version(left), _as_version(right)
    elif _is_version(right) and isinstance(left, str) and re.search("[^0-9.]", left):
        return Open.ORDINARY  # A label such as +cu depends on the build, and not on the release.
    return _COMPARISONS[kind](left, right)


def _as_version(value: Any) -> Version:
    return Version(".".join(map(str, value)) if isinstance(value, tuple | list) else str(value))


class _Evaluation:
    def __init__(self, torch: Torch) -> None:
        self.depends_on_torch = False
        self._torch = torch
        self._steps = 0
        self._tests: list[ast.expr] = []  # The tests that are being worked out.
        self._following: list[ast.expr] = []  # The assigned values that are being worked out.

    def holds(self, condition: Test | Try) -> Truth:
        if condition is NOT_REPLACED:
            self.depends_on_torch = True  # So that the condition is kept.
            return Open.DOUBTFUL
        if isinstance(condition, Test):
            self._tests.append(condition.node)
            truth = _truth(self._value(condition.node, condition.scope))
            self._tests.pop()
        else:
            rest = True if condition.has_only_torch else Open.ORDINARY
            truth = _all([rest, *map(self._has, condition.names)])
        return truth if condition.outcome else _not(truth)

    def _has(self, name: str) -> Truth:
        if name == "torch":
            return True
        self.depends_on_torch = True
        found = self._torch.has(name)
        return Open.DOUBTFUL if found is None else found

    def _version(self) -> Any:
        self.depends_on_torch = True
        return _TorchVersion(self._torch.release) if self._torch.release else Open.DOUBTFUL

    def _value(self, node: ast.expr, scope: Scope) -> Any:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            return Open.DOUBTFUL if self.depends_on_torch else Open.ORDINARY

        def each(nodes: Iterable[ast.expr | None]) -> list[Any]:
            return [node and self._value(node, scope) for node in nodes]

        match node:
            case ast.Constant(value):
                return value
            case ast.Name() | ast.Attribute():
                return self._variable(node, scope)
            case ast.Call():
                return self._call(node, scope)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _not(_truth(self._value(operand, scope)))
            case ast.BoolOp(op=ast.And(), values=values):
                return _all(map(_truth, each(values)))
            case ast.BoolOp(values=values):
                return _not(_all(_not(_truth(value)) for value in each(values)))
            case ast.Compare(left, operators, others):
                sides = each([left, *others])
                steps = zip(operators, sides, sides[1:], strict=False)
                return _all(_truth(_apply(_compare, type(op), a, b)) for op, a, b in steps)
            case ast.Tuple(elements) | ast.List(elements):
                return _apply(lambda *values: values, *each(elements))
            case ast.Subscript(value, index):
                return _apply(operator.getitem, *each([value, index]))
            case ast.Slice(lower, upper, step):
                return _apply(slice, *each([lower, upper, step]))
            case ast.GeneratorExp(ast.Call(ast.Name("int")), [loop]) | ast.ListComp(
                ast.Call(ast.Name("int")), [loop]
            ):
                return _apply(lambda words: tuple(map(int, words)), self._value(loop.iter, scope))
        operands = (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))
        return _unreadable(each(operands))

    def _variable(self, node: ast.Name | ast.Attribute, scope: Scope) -> Any:
        word = last_word(node)
        if word == "TYPE_CHECKING":
            self.depends_on_torch = True  # So that the line is left out.
            return False
        if isinstance(node, ast.Attribute) and word in _PARTS_OF_A_VERSION:
            return _apply(getattr, self._value(node.value, scope), word)
        value = self._held_by(node, scope, is_called=False)
        return self._by_its_words(word) if value is Open.ORDINARY else value

    def _held_by(self, node: ast.expr, scope: Scope, *, is_called: bool) -> Any:
        """Return a variable's value, if all the assignments that may have run last agree."""
        values, is_in_doubt = [], False
        for held, guard in reversed(look_up(node, scope)):
            reached = self._reached(guard)
            if reached is False:
                continue
            is_in_doubt |= reached is Open.DOUBTFUL
            if isinstance(held, Written) and held.is_function == is_called:
                values.append(self._follow(held))
            elif isinstance(held, Imported) and is_torch(held.name) and not is_called:
                is_version = held.name in ("torch.__version__", "torch.version.__version__")
                # An optional import is compared with None. Any other name may hold anything.
                is_optional = guard is not None and isinstance(node, ast.Name)
                values.append(
                    self._version() if is_version else held if is_optional else Open.ORDINARY
                )
            else:
                values.append(Open.ORDINARY)
            if reached is True:
                break
        if values and all(value == values[0] for value in values):
            return values[0]
        return Open.DOUBTFUL if is_in_doubt or Open.DOUBTFUL in values else Open.ORDINARY

    def _follow(self, held: Written) -> Any:
        """Return an assigned value. Variables that are defined in a cycle stay unknown."""
        if held.node in self._following:
            return Open.ORDINARY
        self._following.append(held.node)
        value = self._value(held.node, held.scope)
        self._following.pop()
        return value

    def _reached(self, guard: Guard | None) -> Truth:
        """Tell whether an assignment is made."""
        if guard is None:
            return True
        conditions = _on_torch(guard, self._torch.has)
        if any(isinstance(each, Test) and each.node in self._tests for each in conditions):
            return False  # A test does not see what its own branches assign.
        is_also_ordinary = guard.condition not in conditions
        return _all([*map(self.holds, conditions), Open.ORDINARY if is_also_ordinary else True])

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        function = node.func
        word = last_word(function)
        match word, node.args:
            case "hasattr" | "getattr", [owner, ast.Constant(str(attribute)), *default]:
                held = look_up(owner, scope)[-1].value
                if isinstance(held, Imported) and is_torch(held.name):
                    if f"{held.name}.{attribute}" == "torch.__version__":
                        return self._version()
                    found = self._has(f"{held.name}.{attribute}")
                    if word == "hasattr" or isinstance(found, Open):
                        return found
                    return held if found or not default else self._value(default[0], scope)
            case "version", [ast.Constant("torch")]:
                return self._version()
            case "find_spec", [ast.Constant(str(module))] if is_torch(module):
                return _apply(lambda found: found or None, self._has(module))
            case "map", [ast.Name("int"), words]:
                return _apply(lambda words: tuple(map(int, words)), self._value(words, scope))
        values = [self._value(each, scope) for each in node.args]
        if len(values) == 1 and (word in _CONVERSIONS or _MAKES_A_VERSION.fullmatch(word)):
            return _apply(_CONVERSIONS.get(word, _as_version), *values)
        if isinstance(function, ast.Attribute):
            owner = self._value(function.value, scope)
            if word in ("split", "partition", "startswith", "join"):
                return _apply(lambda text, *rest: getattr(str, word)(text, *rest), owner, *values)
            if _unreadable([owner]) is Open.DOUBTFUL:
                return Open.DOUBTFUL
        if not node.args and not node.keywords:
            returned = self._held_by(function, scope, is_called=True)
            return self._by_its_words(word) if returned is Open.ORDINARY else returned
        texts = [_as_text(each, value) for each, value in zip(node.args, values, strict=True)]
        keywords = {
            k.arg: _as_text(k.value, self._value(k.value, scope)) for k in node.keywords if k.arg
        }
        found = self._by_its_words(word, texts, keywords)
        return _unreadable(values) if found is Open.ORDINARY else found

    def _by_its_words(
        self, name: str, arguments: Sequence[str] = (), keywords: dict[str, str] | None = None
    ) -> Truth:
        """Evaluate a flag or a helper by its name, such as TORCH_GREATER_EQUAL_2_1."""
        if not is_about_torchs_version(name, (*arguments, *(keywords or {}).values())):
            return Open.ORDINARY
        version, bound = self._version(), bound_of(name, arguments, keywords)
        if bound is None or version is Open.DOUBTFUL:
            return Open.DOUBTFUL
        return bound.contains(version, prereleases=True)


def _as_text(node: ast.expr, value: Any) -> str:
    """Return a helper's argument as text: a version, a sign, or a name such as `ge`."""
    if isinstance(value, tuple):
        return ".".join(map(str, value))
    return str(getattr(node, "attr", "") if isinstance(value, Open) else value)
