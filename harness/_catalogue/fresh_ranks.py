"""Whether a repro can run on forks of a parent that has already imported torch."""

import ast
import re
import sys
from collections.abc import Iterable

from harness._base.syntax import imported_packages, last_word, string_of
from harness._catalogue.header import Header

# These variables also work when set after a fork. Any other may be read at import or by the loader.
_APPLIED_AFTER_FORK = {"GLOO_SOCKET_IFNAME", "TORCH_DISTRIBUTED_DEBUG"}
_TORCH_VARIABLE = re.compile(r"(PY)?TORCH[A-Z0-9]*_[A-Z0-9_]+")
_HARMLESS_MODULES = sys.stdlib_module_names | {"numpy"}
_CHANGES_THE_PROCESS = {"setdefault", "pop", "update", "putenv", "CDLL", "LoadLibrary", "setrlimit"}
_SET_METHODS = {"union", "intersection", "difference", "symmetric_difference"}
_IGNORES_ORDER = {"sorted", "len", "isinstance"}


def needs_fresh_ranks(header: Header, tree: ast.Module, helpers: Iterable[ast.Module]) -> bool:
    return (
        header.fresh
        # A parent that has counted GPUs leaves its children unable to use them.
        or header.needs.gpus > 0
        or is_read_at_import(header.env)
        # A fork skips most of shutdown, and does not print what torch prints on import.
        or any(part.phase == "exit" or part.prints for part in header.symptom_parts)
        or not _imports_torch_first(tree)
        # The script may set a variable that torch has read in the warm parent.
        or any(_TORCH_VARIABLE.fullmatch(string_of(node)) for node in ast.walk(tree))
        # Forks of one parent share its hash seed, in every rank and in every attempt.
        or any(map(_may_depend_on_hash_order, (tree, *helpers)))
    )


def is_read_at_import(variables: Iterable[str]) -> bool:
    return not _APPLIED_AFTER_FORK.issuperset(variables)


def _imports_torch_first(tree: ast.Module) -> bool:
    """Tell whether the script imports torch before anything that could affect that import."""
    for statement in tree.body:
        first = statement.body[0] if isinstance(statement, ast.Try) else statement
        packages = imported_packages(first)
        if "torch" in packages:
            return True
        if not (packages <= _HARMLESS_MODULES if packages else _only_defines(statement)):
            return False
    return False


def _only_defines(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        return all(isinstance(target, ast.Name) for target in statement.targets) and not any(
            last_word(node) in _CHANGES_THE_PROCESS for node in ast.walk(statement.value)
        )
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)
    return isinstance(statement, ast.FunctionDef | ast.ClassDef)


def _may_depend_on_hash_order(tree: ast.Module) -> bool:
    """Tell whether code takes a hash, or makes a set other than to compare, count or sort it."""
    waiting: list[tuple[ast.AST, bool]] = [(tree, False)]
    while waiting:
        node, order_is_ignored = waiting.pop()
        called = last_word(node.func) if isinstance(node, ast.Call) else None
        if called in ("hash", "__hash__") or (_makes_a_set(node) and not order_is_ignored):
            return True
        ignores = isinstance(node, ast.Compare) or called in _IGNORES_ORDER
        passes_it_on = order_is_ignored and isinstance(node, ast.BinOp)
        waiting += [(child, ignores or passes_it_on) for child in ast.iter_child_nodes(node)]
    return False


def _makes_a_set(node: ast.AST) -> bool:
    match node:
        case ast.Set() | ast.SetComp() | ast.Call(func=ast.Name(id="set" | "frozenset")):
            return True
        case ast.Call(func=ast.Attribute(attr=method)):
            return method in _SET_METHODS
        case ast.BinOp(left=left, right=right):
            calls = (side.func for side in (left, right) if isinstance(side, ast.Call))
            return any(last_word(function) in ("keys", "items") for function in calls)
    return False
