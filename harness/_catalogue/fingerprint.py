"""A digest of what a repro does, which tells whether a ledger record is still about it."""

import ast
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from harness._catalogue.header import Header


def fingerprint(tree: ast.Module, header: Header, helpers: Mapping[str, ast.Module]) -> str:
    """Return the script's digest and, if the script has helpers, a `+` and their digest."""
    # The field names of `Symptom` are part of the digest, so they cannot be renamed.
    # Defaults are left out, so that a new header key does not make every record stale.
    keys = {"symptom", "refusal", "ranks", "env"}
    own = _digest([_canonical(tree), header.model_dump(include=keys, exclude_defaults=True)])
    theirs = {name: _canonical(helper) for name, helper in helpers.items()}
    return f"{own}+{_digest(theirs)}" if helpers else own


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


def _canonical(node: Any) -> Any:
    """Return a tree as plain data, without docstrings, and the same on every Python."""
    if isinstance(node, list):
        return [_canonical(child) for child in node if not _is_prose(child)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _canonical(value) for name, value in ast.iter_fields(node)}
    if isinstance(node, ast.JoinedStr):  # Some versions pad f-strings with empty text.
        fields["values"] = [value for value in fields["values"] if value != "''"]
    # Newer Pythons add fields to nodes. These are empty in code that an older Python can parse.
    return [type(node).__name__, {name: v for name, v in fields.items() if v not in (None, [])}]


def _is_prose(node: Any) -> bool:
    match node:
        case ast.Expr(ast.Constant(str())):
            return True
    return False
