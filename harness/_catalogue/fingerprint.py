"""A digest of what a repro does, which tells whether a ledger record is still about it.

The digest covers the repro's helpers: the Python files near it that it imports, directly or not.
"""

import ast
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from harness._base.syntax import last_word, parse_or_none
from harness._catalogue.header import Header
from harness._catalogue.sniff import MAX_FILE_BYTES

MAX_HELPERS = 2000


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


def find_helpers(script: Path, tree: ast.Module, root: Path) -> dict[Path, ast.Module]:
    """Return the code of each helper, by its path. Raises ValueError if there are too many."""
    script = script.resolve()
    folders = [script.parent]
    found: dict[Path, ast.Module] = {}
    waiting = [(script, tree)]
    while waiting:
        importer, code = waiting.pop()
        nodes = list(ast.walk(code))
        if _names_the_path(nodes):
            folders += _folders_it_may_add(importer, nodes, root.resolve())
        for level, name in _imports(nodes):
            starts = importer.parents[level - 1 : level] if level else folders
            for path in (path for start in starts for path in _files_of(name, start)):
                if path not in found and path != script:
                    found[path] = _code_of(path)
                    waiting.append((path, found[path]))
        if len(found) > MAX_HELPERS:
            raise ValueError(f"it imports over {MAX_HELPERS} helpers; install them as a package")
    return found


def possible_helpers(tree: ast.Module) -> list[str] | None:
    """Return the names that a script's helpers would have, or None unless they lie beside it."""
    nodes = list(ast.walk(tree))
    imports = list(_imports(nodes))
    if _names_the_path(nodes) or any(level for level, _ in imports):
        return None
    return sorted({name.partition(".")[0] for _, name in imports})


def _names_the_path(nodes: Iterable[ast.AST]) -> bool:
    return any(last_word(node) == "path" and ast.unparse(node) == "sys.path" for node in nodes)


def _imports(nodes: Iterable[ast.AST]) -> Iterator[tuple[int, str]]:
    """Yield the number of leading dots and the name of each import that may be a module."""
    for node in nodes:
        match node:
            case ast.Import(names=names):
                yield from ((0, alias.name) for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                yield from ((level, f"{module or ''}.{alias.name}") for alias in names)
            case ast.Call(
                func=ast.Attribute(attr="import_module")
                | ast.Name(id="import_module" | "__import__"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                yield 0, name


def _files_of(module: str, folder: Path) -> Iterator[Path]:
    """Yield the files that importing a dotted name from this folder would run."""
    for word in filter(str.isidentifier, module.split(".")):
        folder /= word
        yield from filter(os.path.isfile, [folder / "__init__.py", folder.with_suffix(".py")])
        if not os.path.isdir(folder):
            return


def _folders_it_may_add(importer: Path, nodes: Iterable[ast.AST], root: Path) -> list[Path]:
    """Guess what a file adds to `sys.path`: its ancestors, and any folder that a string names."""
    above = [folder for folder in importer.parents if folder.is_relative_to(root.parent)]
    texts = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    named = (folder / text for folder in above for text in sorted(texts))
    return [*above, *(folder.resolve() for folder in named if os.path.isdir(folder))]


def _code_of(path: Path) -> ast.Module:
    """Parse a helper. If parsing fails, return its bytes as a constant, so edits still show."""
    source = path.read_bytes()
    tree = parse_or_none(source) if len(source) <= MAX_FILE_BYTES else None
    return tree or ast.Module([ast.Expr(ast.Constant(source))], [])
