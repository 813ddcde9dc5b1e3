"""What a variable may hold, as far as reading can tell, and under which conditions."""

import ast
from dataclasses import dataclass, field
from typing import NamedTuple

_MAX_BINDINGS = 6  # A variable with more bindings than this counts as unknown.


@dataclass(frozen=True, slots=True)
class Imported:
    """Something of torch's, or of another library's."""

    name: str


@dataclass(frozen=True, slots=True)
class Instance:
    """An object of a library's class, or of one of the team's subclasses of it."""

    of: str
    is_subclassed: bool = False


@dataclass(frozen=True, slots=True)
class Subclass:
    """One of the team's classes that has a library's class among its bases."""

    base: str
    methods: frozenset[str]


@dataclass(frozen=True, slots=True)
class Written:
    """An expression that is worked out only if an argument or a guard needs it."""

    node: ast.expr
    scope: "Scope"
    is_function: bool = False  # The variable is a function that returns the expression.
    is_other_object: bool = False  # The value is certainly no object of torch's.


@dataclass(slots=True, eq=False)
class Test:
    """The test of an `if`, and which way it must go."""

    node: ast.expr
    scope: "Scope"
    outcome: bool


@dataclass(slots=True, eq=False)
class Try:
    """Whether the body of a `try` must have found all the torch names that it uses."""

    names: list[str]
    has_only_torch: bool  # Nothing else in the body can fail.
    outcome: bool
    is_its_body: bool = False  # Guards the names that the body binds, but not the body's lines.


@dataclass(slots=True, eq=False)
class Guard:
    """One condition on reaching a line, and those around it."""

    condition: Test | Try | None  # None if torch cannot matter, as for a loop.
    outer: "Guard | None"
    # A cache: the conditions of this guard and the outer ones that depend on torch.
    on_torch: tuple[Test | Try, ...] | None = None


class Binding(NamedTuple):
    value: "Value"
    guard: Guard | None = None


Bindings = tuple[Binding, ...]
UNKNOWN: Bindings = (Binding(None),)
TORCH: Bindings = (Binding(Imported("torch")),)


@dataclass(slots=True, eq=False)
class Scope:
    """The variables of a module, a class or a function."""

    outer: "Scope | None" = None
    variables: dict[str, Bindings] = field(default_factory=dict)
    starred: tuple[Imported, ...] = ()  # The modules of `from ... import *`.
    is_class: bool = False

    def inner(self, *, is_class: bool = False) -> "Scope":
        """Return the scope of a nested definition, which cannot see a class's variables."""
        return Scope(self.outer if self.is_class else self, is_class=is_class)

    def bind(self, name: str, bindings: Bindings, *, replace: bool = True) -> None:
        if not replace:
            bindings = self.variables.get(name, ()) + bindings
        self.variables[name] = bindings if len(bindings) <= _MAX_BINDINGS else _libraries(bindings)

    def find(self, name: str) -> Bindings:
        """Return what a variable may hold, or nothing if no statement binds it."""
        scope: Scope | None = self
        while scope:
            if found := scope.variables.get(name):
                # However the code came by a variable of this name, it is torch or a team's module.
                return TORCH if name == "torch" and type(found[-1].value) is not Scope else found
            scope = scope.outer
        return ()


# The condition "no function has assigned this global". Reading cannot tell whether it holds.
NOT_REPLACED = Test(ast.expr(), Scope(), True)

# A Scope is one of the team's own modules, and None is anything else.
Value = Imported | Instance | Subclass | Written | Scope | None


def _libraries(bindings: Bindings) -> Bindings:
    """Shorten a variable's bindings to the library names and objects, plus "anything else"."""
    values = dict.fromkeys(each.value for each in bindings)
    kept = [Binding(value) for value in values if isinstance(value, Imported | Instance)]
    return (*kept[-_MAX_BINDINGS * 5 :], *UNKNOWN)


def attribute_of(bindings: Bindings, attribute: str) -> Bindings:
    """Return what an attribute of a module or of a library's class may hold."""
    found: list[Binding] = []
    for value, guard in bindings:
        if type(value) is Imported:
            found.append(Binding(Imported(f"{value.name}.{attribute}"), guard))
        elif type(value) is Scope:
            found += value.variables.get(attribute, UNKNOWN)
        else:
            found.append(Binding(None, guard))
    return tuple(found)


def look_up(node: ast.expr, scope: Scope) -> Bindings:
    """Return what a name or a chain of attributes may hold."""
    if isinstance(node, ast.Name):
        return scope.find(node.id) or UNKNOWN
    if isinstance(node, ast.Attribute):
        return attribute_of(look_up(node.value, scope), node.attr)
    return UNKNOWN
