"""The Python in a notebook's cell, without IPython's magics and shell commands."""

import ast
import re

from harness._base.syntax import parse

# A shell command or a magic, also where its result is assigned.
_MAGIC = re.compile(r"^([ \t]*)(?:[\w, ]+= *)?[!%?](?:.*\\\n)*.*|^()[\w.]+\?\??$", re.MULTILINE)
# In a cell of one line, IPython takes a magic without its `%`.
_BARE_MAGIC = re.compile(r"\s*(pip|conda|cd|ls|cat|cp|mv|rm|mkdir|env|run) .*\s*")
_CELL_MAGICS = re.compile(r"(?:\s*%%.*)*")  # One may stand below another.
# The cell of any other magic is taken for Python, and named as unread if it does not parse.
_OTHER_LANGUAGE = re.compile(
    r"%%(bash|sh|sx|system|cmd|html|HTML|markdown|latex|svg|SVG|js|javascript|perl|ruby|R|sql)\b"
    r"|%%!|%%script\b(?!.*(python|pypy))|%%(write)?file\b(?!.*\.i?py\b)"
)
# The magics whose line ends in a statement, and those of their options that take a value.
_OPTIONS_WITH_A_VALUE = {
    "time": "",
    "timeit": "nrpv",
    "prun": "lsTD",
    "lprun": "fmuTD",
    "mprun": "fT",
    "memit": "rti",
    "debug": "b",
    "px": "",
}
_BEFORE_A_STATEMENT = re.compile(
    r"^([ \t]*(?:[\w., ]+= *)?)(?:%%?timeit|%%?prun|%\w+)\b.*", re.MULTILINE
)


def is_another_language(cell: str) -> bool:
    magics = _CELL_MAGICS.match(cell)
    return bool(magics and _OTHER_LANGUAGE.search(magics[0]))


def parse_cell(cell: str) -> ast.Module:
    """Parse a cell, keeping its line numbers. Raises SyntaxError."""
    try:
        return parse(cell)
    except SyntaxError:  # Only now, since a line of Python may begin with `%` or `!=` too.
        if _BARE_MAGIC.fullmatch(cell):
            return parse("")
    cell = _BEFORE_A_STATEMENT.sub(_statement_in, cell)
    cell = _CELL_MAGICS.sub(lambda magics: "\n" * magics[0].count("\n"), cell, count=1)
    # IPython takes the indentation of the first line off every line.
    if indented := re.match(r"(?:[ \t]*\n)*([ \t]+)\S", cell):
        cell = re.sub(f"(?m)^{indented[1]}", "", cell)
    return parse(_MAGIC.sub(lambda m: f"{m[1] or ''}pass" + "\n" * m[0].count("\n"), cell))


def _statement_in(line: re.Match[str]) -> str:
    """Return `x = f()` for `x = %timeit -n 3 f()`, and any other magic as it is."""
    name, _, rest = line[0].removeprefix(line[1]).lstrip("%").partition(" ")
    if name not in _OPTIONS_WITH_A_VALUE:
        return line[0]
    with_a_value = "".join(rf"-{letter} +\S+|" for letter in _OPTIONS_WITH_A_VALUE[name])
    statement = re.sub(rf"^(?: *(?:{with_a_value}-\S+))* *", "", rest)
    return line[1] + statement if statement and not statement.startswith("#") else line[0]
