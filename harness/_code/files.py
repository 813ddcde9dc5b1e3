"""Finding a team's source files, and turning each into syntax trees or text."""

import ast
import contextlib
import importlib.util
import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness._base.errors import UsageError
from harness._base.files import shown
from harness._base.syntax import NOT_PYTHON, parse
from harness._catalogue.sniff import is_repro
from harness._code.magics import is_another_language, parse_cell
from harness._code.touches import Unread

MAX_FILES = 200_000
_MAX_PYTHON_BYTES = 20 << 20
_MAX_NOTEBOOK_BYTES = 200 << 20  # A notebook's outputs hold pictures.
_MAX_TEXT_BYTES = 1 << 20  # A larger file is data.
_TEXT = re.compile(
    r".*\.(sh|bash|sbatch|slurm|env|ya?ml|json|toml|cfg|ini|cpp|cc|cuh?|h|hpp|cmake)"
    r"|(dockerfile|makefile).*|cmakelists\.txt|requirements.*\.txt"
)
_NEVER_SOURCE = re.compile(
    r"__pycache__|node_modules|\.(git|hg|svn|repro|[nt]ox|eggs|hypothesis|local|conda|\w*cache"
    r"|ipynb_checkpoints|history|Trash.*|snapshots?)"
)
_IMPORTED = re.compile(r"^[ \t]*(?:from|import) +([\w.]+)", re.MULTILINE)
_MARKS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


@dataclass
class Files:
    python: list[Path] = field(default_factory=list)  # Notebooks too.
    text: list[Path] = field(default_factory=list)  # Launch scripts, configuration and C++.
    left_out: list[str] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)


class SourcePart(NamedTuple):
    """A Python file, or one cell of a notebook."""

    cell: int
    source: str
    tree: ast.Module | None  # None for what is not Python, such as a cell's shell commands.


def check_paths(paths: Sequence[Path]) -> None:
    """Refuse a path that does not exist. Call this before a long run, to fail early."""
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path}: there is no such file or folder to read code from")


def find_files(paths: Sequence[Path]) -> Files:
    check_paths(paths)
    found, seen = Files(), set[str]()
    for path in paths:
        for file in _below(path, found, seen) if path.is_dir() else [path]:
            name, real = file.name.lower(), os.path.realpath(file)
            if real in seen or (file is not path and _is_a_repro(file)):
                continue
            if _TEXT.fullmatch(name) and not name.endswith(".py"):
                found.text.append(file)
            elif name.endswith((".py", ".ipynb")) or file is path or _is_python_command(file):
                found.python.append(file)
            else:
                continue
            seen.add(real)
            if len(found.python) + len(found.text) > MAX_FILES:
                raise UsageError(f"{path}: at most {MAX_FILES:,} source files are read")
    if not found.python:
        where = ", ".join(map(str, paths))
        raise UsageError(f"{where}: there is no Python file or notebook to read")
    return found


def _below(given: Path, found: Files, seen: set[str]) -> Iterator[Path]:
    ignored, waiting = _ignored_by_git(given), [(given, os.path.realpath(given))]
    while waiting:
        folder, real = waiting.pop()
        if real in seen:
            continue
        if folder != given and (folder in ignored or _is_not_the_teams(folder)):
            found.left_out.append(shown(folder))
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            found.unread.append(Unread(shown(folder), str(error.strerror), True))
            continue
        folders = [each.name for each in entries if os.path.isdir(each)]
        for name in (each for each in folders[::-1] if not _NEVER_SOURCE.fullmatch(each)):
            below = os.path.join(real, name)  # Resolving a whole path costs more with each level.
            waiting.append(
                (folder / name, os.path.realpath(below) if os.path.islink(below) else below)
            )
        names = sorted({each.name for each in entries}.difference(folders))
        files = (folder / name for name in names if not name.startswith(("._", ".#")))
        yield from (file for file in files if file not in ignored)


def _ignored_by_git(given: Path) -> set[Path]:
    """Return the ignored files and folders below a folder, unless git ignores that one too."""
    git = ["git", "-c", "core.fsmonitor=false", "-C", str(given)]
    listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    with contextlib.suppress(FileNotFoundError):  # The machine has no git.
        if subprocess.run([*git, "check-ignore", "-q", "."], capture_output=True).returncode == 1:
            names = subprocess.run([*git, *listing], capture_output=True).stdout.split(b"\0")
            return {given / os.fsdecode(name) for name in names if name}
    return set()


def _is_not_the_teams(folder: Path) -> bool:
    """Tell whether a folder is a virtual environment, or torch itself."""
    if folder.name == "torch":
        return os.path.exists(folder / "torch_version.py")
    return any(os.path.exists(folder / mark) for mark in _MARKS_OF_AN_ENVIRONMENT)


def _is_a_repro(file: Path) -> bool:
    """Tell whether a file is a repro or a draft, which shows a failure on purpose."""
    return file.suffix == ".py" and file.is_file() and is_repro(file, in_catalogue=False)


def _is_python_command(file: Path) -> bool:
    has_extension = re.search(r"\.\d*[A-Za-z]\w*$", file.name)  # `train-v1.5` has none.
    if has_extension or not os.access(file, os.R_OK) or not file.is_file():
        return False
    with file.open("rb") as opened:
        return bool(re.match(rb"#!.*(python|\buv run)", opened.readline(200)))


def read_text(file: Path) -> str:
    """Return the text of a launch script or the like. Raises OSError."""
    if not file.is_file() or file.stat().st_size > _MAX_TEXT_BYTES:
        return ""
    return file.read_text(encoding="utf-8-sig", errors="replace")


def read_sources(file: Path, unread: list[Unread]) -> dict[int, str]:
    """Return a file's Python by cell, which is 0 outside a notebook, or add it to `unread`."""
    is_notebook = file.suffix.lower() == ".ipynb"
    limit = _MAX_NOTEBOOK_BYTES if is_notebook else _MAX_PYTHON_BYTES
    try:
        if file.stat().st_size > limit or not file.is_file():
            raise ValueError(f"it is not a plain file of at most {limit >> 20} MiB")
        data = file.read_bytes()
        return _cells(data) if is_notebook else {0: importlib.util.decode_source(data)}
    except (OSError, ValueError, LookupError, SyntaxError, RecursionError) as error:
        unread.append(Unread(shown(file), str(getattr(error, "strerror", None) or error), True))
        return {}


def read_python(
    file: Path, unread: list[Unread], is_own_module: Callable[[str], bool]
) -> Iterator[SourcePart]:
    """Yield the parts of a file that parse, and add the others to `unread`."""
    sources = read_sources(file, unread)
    for cell, source in sources.items():
        if cell and is_another_language(source):
            yield SourcePart(cell, source, None)
            continue
        try:
            tree = parse_cell(source) if cell else parse(source)
        except NOT_PYTHON as error:
            reason = (f"cell {cell}: {error}" if cell else str(error)).replace("<unknown>, ", "")
            text = "\n".join(sources.values())
            # The team's other modules can hand on torch's names.
            may_use_torch = "torch" in text or any(map(is_own_module, _IMPORTED.findall(text)))
            unread.append(Unread(shown(file), reason, may_use_torch))
        else:
            yield SourcePart(cell, source, tree)
        if cell and (commands := re.sub(r"(?m)^(?![ \t]*[!%]).*", "", source)).strip():
            yield SourcePart(cell, commands, None)


def _cells(data: bytes) -> dict[int, str]:
    """Return a notebook's code cells, by their place among all its cells."""
    try:
        cells = enumerate(json.loads(data)["cells"], 1)
        code = {n: "".join(cell["source"]) for n, cell in cells if cell["cell_type"] == "code"}
    except (KeyError, TypeError, ValueError):
        raise ValueError("it is not a notebook of format 4") from None
    return {number: source.replace("\r\n", "\n") for number, source in code.items()}
