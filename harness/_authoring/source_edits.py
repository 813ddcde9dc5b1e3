"""Changing parts of a script, and leaving its comments and layout as they are."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness._base.syntax import nodes_in


class Edit(NamedTuple):
    start: tuple[int, int]  # A line and a column, as `ast` counts them.
    end: tuple[int, int]
    text: str


def replacing(node: ast.expr | ast.stmt, text: str) -> Edit:
    return Edit((node.lineno, node.col_offset), end_of(node), text)


def end_of(node: ast.expr | ast.stmt) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0


def function_at(tree: ast.Module, line: int) -> str:
    """Return the name that a stack gives to the code on a line."""
    around = [f.name for f in nodes_in(tree, ast.FunctionDef) if f.lineno < line <= end_of(f)[0]]
    return around[-1] if around else "<module>"


def removing(source: str, tree: ast.Module, unwanted: Iterable[ast.stmt]) -> Iterator[Edit]:
    """Yield the edits that remove statements. `pass` stays where Python needs a statement."""
    lines, gone = source.encode().split(b"\n"), set(unwanted)
    blocks = (value for node in ast.walk(tree) for _, value in ast.iter_fields(node))
    for block in (each for each in blocks if isinstance(each, list)):
        for statement in (each for each in block if each in gone):
            last, column = end_of(statement)
            before = lines[statement.lineno - 1][: statement.col_offset]
            shares_a_line = before.strip() or lines[last - 1][column:].strip().startswith(b";")
            if shares_a_line or (statement is block[0] and gone.issuperset(block)):
                yield replacing(statement, "pass")
            else:
                yield Edit((statement.lineno, 0), (last + 1, 0), "")


def edited(source: str, edits: Iterable[Edit]) -> str:
    """Apply edits. Of two that overlap, the outer one is made."""
    data = source.encode()
    starts = [0, 0]
    for line in data.split(b"\n"):
        starts.append(starts[-1] + len(line) + 1)
    pieces, position = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end[0], -edit.end[1])):
        start, end = (starts[line] + column for line, column in (edit.start, edit.end))
        if start >= position:
            pieces += [data[position:start], edit.text.encode()]
            position = end
    return b"".join([*pieces, data[position:]]).decode()


def after_imports(source: str, tree: ast.Module, code: str) -> str:
    """Insert lines after the docstring and the imports with which a script begins."""
    line = 1
    for statement in tree.body:
        is_docstring = statement is tree.body[0] and ast.get_docstring(tree) is not None
        if not (is_docstring or isinstance(statement, ast.Import | ast.ImportFrom)):
            break
        line = end_of(statement)[0] + 1
    return edited(source, [Edit((line, 0), (line, 0), code)])
