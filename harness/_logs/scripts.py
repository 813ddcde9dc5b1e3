"""The script in a report, and its other pieces of code. They are parsed, and never run."""

import ast
import itertools
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from harness._base.syntax import NOT_PYTHON, nodes_in, parse, parse_or_none
from harness._logs.code_blocks import Block, code_blocks, unfenced_blocks
from harness._logs.prefixes import LogLine

_MAX_CHARACTERS = 200_000
_MAX_CANDIDATES = 10
_MAX_BLOCKS = 200
_MAX_CUTS = 6
_IMPORT = re.compile(r"\s*(?:import [\w.]+(?:[,;].*| as \w+)?|from [\w.]+ import .+)$")
_IMPORTS_TORCH = re.compile(r"^\s*(?:import (?:[\w.]+, *)*|from )torch\b", re.MULTILINE)
_STARTS_RANKS = re.compile(r"init_process_group|init_device_mesh|spawn\(")
_AFTER_CODE = re.compile(r"\s*(?:$|#|```|\$ |\[|Traceback|[A-Z][a-z]*[ :]|[\w.]+Error: )")
_OUTPUT = re.compile(r'(?:\[rank\d+\]: ?)?(?:Traceback \(|\s*File "|[\w.]*(?:Error|Exception): )')
_PRINTED_VALUE = re.compile(r"(?:tensor|array|torch\.Size|DTensor)\(")
_LOOKS_LIKE_CODE = re.compile(r"^\s*(?:def |class |[\w., ]+ = \S|\w+(?:\.\w+)+\()", re.MULTILINE)
_RUNS = (ast.Expr, ast.If, ast.With, ast.For, ast.While, ast.Try, ast.Assert, ast.Assign)


class Script(NamedTuple):
    code: str
    lines: Collection[int]  # The indices of the script's lines in the report.


def find_script(lines: Sequence[LogLine]) -> Script | None:
    """Find code that parses, imports torch and calls something, unlike a fragment."""
    candidates = itertools.islice(_candidates(lines), _MAX_CANDIDATES)
    found = filter(None, (_script(block, may_cut=may_cut) for block, may_cut in candidates))
    return max(found, key=lambda script: bool(_STARTS_RANKS.search(script.code)), default=None)


def find_fragments(lines: Sequence[LogLine], script: Script | None) -> dict[int, str]:
    """Return the pieces of Python that are no script by themselves, by their first line."""
    fragments = {}
    taken = set(script.lines if script else ())
    for block in _blocks(lines):
        code = _before_its_output(block)
        if not taken.isdisjoint(block.lines) or _PRINTED_VALUE.match(code):
            continue
        is_python = block.language.startswith("py") or parse_or_none(code)
        has_code = _LOOKS_LIKE_CODE.search(code) or _IMPORTS_TORCH.search(code)
        if is_python and has_code and not _script(block, may_cut=False):
            fragments[min(block.lines)] = code
            taken.update(block.lines)
    return fragments


def _before_its_output(block: Block) -> str:
    """Return a block's code without any error pasted below it. An error in a string stays."""
    texts = block.lines.values()
    cut, whole = (
        textwrap.dedent("\n".join(each)[:_MAX_CHARACTERS]).strip("\n") + "\n"
        for each in (itertools.takewhile(lambda text: not _OUTPUT.match(text), texts), texts)
    )
    return whole if cut != whole and not parse_or_none(cut) and parse_or_none(whole) else cut


def _blocks(lines: Sequence[LogLine]) -> list[Block]:
    fenced = list(itertools.islice(code_blocks(lines), _MAX_BLOCKS))
    return fenced or list(itertools.islice(unfenced_blocks(lines), _MAX_BLOCKS))


def _candidates(lines: Sequence[LogLine]) -> Iterator[tuple[Block, bool]]:
    """Yield each block that may be a script, and whether other text may follow its code."""
    for block in _blocks(lines):
        if any(map(_IMPORT.match, block.lines.values())):
            yield block, False
    previous = -10
    for index, line in enumerate(lines):
        if _IMPORT.match(line.text) and not (index and 'File "' in lines[index - 1].text):
            if index - previous > 5:
                width = len(line.raw.rstrip()) - len(line.text)
                rest = enumerate(lines[index:], index)
                yield Block(lines={number: each.raw[width:] for number, each in rest}), True
            previous = index


def _script(block: Block, *, may_cut: bool) -> Script | None:
    """Parse a block as a script. With `may_cut`, drop the lines from the first syntax error."""
    given = lines = list(block.lines.values())
    margin = lines[0][: len(lines[0]) - len(lines[0].lstrip())]
    for _ in range(_MAX_CUTS if may_cut else 1):
        code = "\n".join(line.removeprefix(margin) for line in lines)[:_MAX_CHARACTERS]
        code = textwrap.dedent(code)
        if not _IMPORTS_TORCH.search(code):
            return None
        try:
            body = parse(code).body
        except IndentationError:
            return None  # Pasting has ruined the indentation.
        except SyntaxError as error:
            lines = lines[: min((error.lineno or 1), len(lines)) - 1]
        except NOT_PYTHON:
            return None
        else:
            # "Output" and "Error: none" parse, but are the text that follows.
            while may_cut and body and _is_words(body[-1]):
                body.pop()
            if not any(isinstance(node, _RUNS) and nodes_in(node, ast.Call) for node in body):
                return None
            end = (body[-1].end_lineno or 0) if may_cut else len(lines)
            if may_cut and not all(map(_AFTER_CODE.match, given[end : end + 1])):
                return None  # The code broke off in the middle.
            code = "\n".join(code.split("\n")[:end]).strip("\n")
            return Script(code + "\n", set(list(block.lines)[:end]))
    return None


def _is_words(node: ast.stmt) -> bool:
    is_bare = isinstance(node, ast.Expr) and not nodes_in(node, ast.Call)
    return is_bare or isinstance(node, ast.AnnAssign)
