"""Parsing other people's Python, and the questions that are often asked of its nodes."""

import ast
import threading
import warnings
from typing import TypeVar

NOT_PYTHON = (SyntaxError, ValueError, RecursionError, MemoryError)  # What `parse` may raise.
_PARSING = threading.Lock()  # `catch_warnings` changes a setting that all threads share.
_Node = TypeVar("_Node", bound=ast.AST)


def parse(source: str | bytes) -> ast.Module:
    """Parse code without printing Python's warnings about it."""
    with _PARSING, warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def parse_or_none(source: str | bytes) -> ast.Module | None:
    try:
        return parse(source)
    except NOT_PYTHON:
        return None


def last_word(node: ast.AST) -> str:
    """Return `c` for `c` and for `a.b.c`, and "" for any other node."""
    return str(getattr(node, "attr", getattr(node, "id", "")))


def string_of(node: ast.AST | None) -> str:
    """Return the value of a string literal, and "" for any other node."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def is_none(node: ast.AST | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def nodes_in(tree: ast.AST, *kinds: type[_Node]) -> list[_Node]:
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def calls_in(tree: ast.AST, *names: str) -> list[ast.Call]:
    """Return the calls of functions and methods with one of these names."""
    return [call for call in nodes_in(tree, ast.Call) if last_word(call.func) in names]


def imported_packages(statement: ast.stmt) -> set[str]:
    """Return the first word of each module that a statement imports."""
    if isinstance(statement, ast.Import):
        return {alias.name.partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.ImportFrom):
        return {(statement.module or "").partition(".")[0]}
    return set()
