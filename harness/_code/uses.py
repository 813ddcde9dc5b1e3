"""What the reader finds in code, and the listener to which it reports."""

import ast
from collections.abc import Container
from dataclasses import dataclass
from typing import Literal, NamedTuple

from harness._code.scope import Guard, Scope
from harness._rules.finding import Site

How = Literal[
    "imported",
    "called",
    "passed",  # Handed on as a value, and so perhaps called with any arguments.
    "listed",  # Put in a table, from which it may be taken and called.
    "named",  # As a base class, in an `except` or for an alias.
    "mentioned",  # In a comparison, an annotation or `isinstance`.
    "assigned",
]
_BASES_OF_ERRORS = {
    "ModuleNotFoundError": "ImportError",
    "NotImplementedError": "RuntimeError",
    "KeyError": "LookupError",
    "IndexError": "LookupError",
}


class Handlers(NamedTuple):
    """The exceptions that the `try` statements around a line name."""

    named: frozenset[str] = frozenset()
    swallowed: frozenset[str] = frozenset()  # Their handlers do not end by raising or exiting.

    def swallow(self, error: str, *, is_import: bool) -> bool | None:
        """Tell whether a handler swallows an error by name. None if only a catch-all does.

        `except Exception` around an import is a fallback. Elsewhere the handler may only log.
        """
        if not self.swallowed.isdisjoint({error, _BASES_OF_ERRORS.get(error)}):
            return True
        catches_all = not self.swallowed.isdisjoint({"Exception", "BaseException"})
        return catches_all and (is_import or None)


class Call(NamedTuple):
    arguments: list[ast.expr]
    keywords: list[ast.keyword]
    scope: Scope
    is_partial: bool = False  # More arguments may follow.
    node: ast.Call | None = None  # None where gradients are off, or the result is cut off.


@dataclass(slots=True)
class Use:
    """One place where the code uses a library's name, or a member of an object."""

    name: str  # The dotted name or, for a member, only the attribute's name.
    how: How
    site: Site
    guards: tuple[Guard | None, Guard | None]  # Of the line, and of the import that it uses.
    handlers: Handlers
    call: Call | None = None
    is_member: bool = False
    owner: str | None = None  # The class of a member's object, if that is evident.
    is_subclassed: bool = False  # The team's own class may define the member.
    variable: str = ""  # What the code calls a member's object.
    function: str = ""  # The name of the function around a member.

    @property
    def defines_it(self) -> bool:
        """Tell whether the code assigns a name that torch need not have. A setting must exist."""
        return self.how == "assigned" and ".config." not in self.name


class Definition(NamedTuple):
    """One of the team's classes, with one of its bases in a library."""

    base: str
    methods: frozenset[str]
    conditional_methods: frozenset[str]
    site: Site
    guards: tuple[Guard | None, Guard | None]


class Listener:
    """Receives what the reader of a file finds. A subclass overrides the methods it needs."""

    keywords: Container[str] = ()  # `add_value` is told of these words.

    def add_value(self, word: str, value: ast.expr, scope: Scope, file: str | None) -> None:
        """Note the value of a keyword or a dict's key, or of a variable of one `file`."""

    def add_method(self, name: str) -> None:
        """Note a method of one of the team's classes."""

    def add_use(self, use: Use) -> None: ...
    def add_class(self, definition: Definition) -> None: ...

    def wants_member(self, word: str) -> bool:
        return True
