"""The script in a report. It is parsed, and never run."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness._logs.prefixes import LogLine

_MAX_CHARACTERS = 200_000
_MAX_CANDIDATES = 10
_MAX_CUTS = 6
_FENCE = re.compile(r"\s*(?:`{3,}|~{3,})[^`]*$")
_IMPORT = re.compile(r"\s*(?:import [\w.]+(?:,.*| as \w+)?|from [\w.]+ import .+)$")
_IMPORTS_TORCH = re.compile(r"^\s*(?:import (?:[\w.]+, *)*|from )torch\b", re.MULTILINE)
_STARTS_RANKS = re.compile(r"init_process_group|init_device_mesh|spawn\(")
_AFTER_CODE = re.compile(r"\s*(?:$|#|```|\$ |\[|Traceback|[A-Z][a-z]*[ :])")
_RUNS = (ast.Expr, ast.If, ast.With, ast.For, ast.While, ast.Try, ast.Assert, ast.Assign)


class Script(NamedTuple):
    code: str
    lines: range


def find_script(lines: Sequence[LogLine]) -> Script | None:
    """Find code that parses, imports torch and calls something, unlike a fragment."""
    found = []
    for _, (span, fenced) in zip(range(_MAX_CANDIDATES), _candidates(lines), strict=False):
        # Code can look like a prefix, so measure the prefix on the opening line.
        opening = lines[span.start - fenced]
        width = len(opening.raw.rstrip()) - len(opening.text)
        code = [line.raw[width:] for line in lines[span.start : span.stop]]
        if script := _script(code, span.start, may_cut=not fenced):
            found.append(script)
    return max(found, key=lambda script: bool(_STARTS_RANKS.search(script.code)), default=None)


def _candidates(lines: Sequence[LogLine]) -> Iterator[tuple[range, bool]]:
    fences = [index for index, line in enumerate(lines) if _FENCE.match(line.text)]
    if fences:
        for opening, closing in zip(fences, [*fences[1:], len(lines)], strict=True):
            if any(_IMPORT.match(line.text) for line in lines[opening + 1 : closing]):
                yield range(opening + 1, closing), True
    previous = -10
    for index, line in enumerate(lines):
        if _IMPORT.match(line.text) and not (index and 'File "' in lines[index - 1].text):
            if index - previous > 5:
                yield range(index, len(lines)), False
            previous = index


def _script(lines: list[str], start: int, *, may_cut: bool) -> Script | None:
    """Parse a script. With `may_cut`, it ends where it stops parsing."""
    margin = lines[0][: len(lines[0]) - len(lines[0].lstrip())]
    given = lines
    for _ in range(_MAX_CUTS if may_cut else 1):
        code = "\n".join(line.removeprefix(margin) for line in lines)[:_MAX_CHARACTERS]
        code = textwrap.dedent(code)
        if not _IMPORTS_TORCH.search(code):
            return None
        try:
            with warnings.catch_warnings(action="ignore"):
                body = ast.parse(code).body
        except IndentationError:
            return None  # Pasting has ruined it.
        except SyntaxError as error:
            lines = lines[: min((error.lineno or 1), len(lines)) - 1]
        except (ValueError, RecursionError, MemoryError):
            return None
        else:
            # "Output" and "Error: none" parse, but are the text that follows.
            while may_cut and body and _is_words(body[-1]):
                body.pop()
            if not any(isinstance(node, _RUNS) and _calls(node) for node in body):
                return None
            end = (body[-1].end_lineno or 0) if may_cut else len(lines)
            if may_cut and not all(map(_AFTER_CODE.match, given[end : end + 1])):
                return None  # It broke off in the middle.
            code = "\n".join(code.split("\n")[:end]).strip("\n")
            return Script(code + "\n", range(start, start + end))
    return None


def _is_words(node: ast.stmt) -> bool:
    return isinstance(node, ast.AnnAssign) or (isinstance(node, ast.Expr) and not _calls(node))


def _calls(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))
