"""Repro files on disk: finding them, naming them and reading them."""

import ast
import importlib.util
import os
import platform
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness._base.errors import HeaderError, UsageError
from harness._base.schema import suggest
from harness._catalogue.fingerprint import fingerprint
from harness._catalogue.header import Header, parse_header
from harness._catalogue.sniff import MAX_FILE_BYTES, is_repro

LEDGER_FOLDER = "ledger"
INSTALLED_CATALOGUE = Path(__file__).parent.parent / "_bundled" / "repros"
_BUNDLED = Path("bundled")  # As a PATH, it names our catalogue wherever that is installed.


@dataclass(frozen=True)
class ReproFile:
    path: Path
    root: Path

    @cached_property
    def name(self) -> str:
        return os.path.splitext("/".join(self.path.parts[len(self.root.parts) :]))[0]

    def read_header(self) -> Header:
        """Raises HeaderError, like `read`, which also parses the code."""
        return self._parse_header(self._source())

    def read(self) -> "Script":
        source = self._source()
        header = self._parse_header(source)
        try:
            with warnings.catch_warnings(action="ignore"):  # They are the rank's to print.
                tree = ast.parse(source)
            return Script(header, tree, fingerprint(tree, header))
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            python = platform.python_version()
            raise self._invalid(f"Python {python} cannot parse the script: {error}") from None

    def _source(self) -> str:
        try:
            if self.path.stat().st_size > MAX_FILE_BYTES:
                raise self._invalid(f"a repro may be at most {MAX_FILE_BYTES >> 20} MiB")
            return importlib.util.decode_source(self.path.read_bytes())
        except OSError as error:
            raise self._invalid(str(error.strerror)) from None
        except (SyntaxError, UnicodeError) as error:
            raise self._invalid(f"save the file as UTF-8 ({error})") from None

    def _parse_header(self, source: str) -> Header:
        try:
            return parse_header(source)
        except HeaderError as error:
            raise self._invalid(str(error)) from None

    def _invalid(self, why: str) -> HeaderError:
        return HeaderError(f"{shown(self.path)}: {why}")


@dataclass(frozen=True)
class Script:
    header: Header
    tree: ast.Module
    fingerprint: str


def shown(path: Path) -> str:
    """A path as the user would type it from here."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def default_catalogue() -> Path:
    return Path("repros") if Path("repros").is_dir() else bundled_catalogue()


def bundled_catalogue() -> Path:
    # An editable install has no bundled copy.
    return next(filter(Path.is_dir, [INSTALLED_CATALOGUE]), Path(__file__).parents[2] / "repros")


def root_of(folder: Path, given: Path) -> Path:
    """The root of the catalogue that holds `folder`, which was reached from the path `given`."""
    for candidate in (folder, *folder.parents):
        if (candidate / LEDGER_FOLDER).is_dir():
            return candidate
    return given if given.is_dir() else given.parent


def find_repros(paths: Sequence[Path]) -> list[ReproFile]:
    found: dict[Path, ReproFile] = {}
    for path in paths or [default_catalogue()]:
        if path == _BUNDLED and not path.exists():
            path = bundled_catalogue()
        if not path.exists():
            siblings = map(str, path.parent.glob("*")) if path.parent.is_dir() else []
            raise UsageError(f"{path}: no such file or folder; {suggest(str(path), siblings)}")
        for file in _repros_below(Path(os.path.abspath(path))):
            found.setdefault(file.path, file)
    refuse_shared_names(found.values())
    return sorted(found.values(), key=lambda file: file.name)


def find_repro(name: str, paths: Sequence[Path]) -> ReproFile:
    """By its file, its name, or the end of its name."""
    if Path(name).is_file():
        return find_repros([Path(name)])[0]
    files = {file.name: file for file in find_repros(paths)}
    wanted = name.removesuffix(".py")
    matches = [key for key in files if key == wanted] or [
        key for key in files if key.endswith(f"/{wanted}")
    ]
    if len(matches) != 1:
        raise UsageError(
            f"'{name}' is not the name of one repro; {suggest(wanted, matches or files)}"
        )
    return files[matches[0]]


def refuse_shared_names(files: Iterable[ReproFile]) -> None:
    named: dict[str, Path] = {}
    for file in files:
        if (other := named.setdefault(file.name, file.path)) != file.path:
            raise UsageError(
                f"{shown(other)} and {shown(file.path)} are both named '{file.name}'; "
                "rename one, or give the folder that holds both"
            )


def _repros_below(given: Path) -> Iterator[ReproFile]:
    if not given.is_dir():
        yield ReproFile(given, root_of(given.parent, given))
        return
    for folder, subfolders, names in os.walk(given):
        subfolders[:] = [
            name
            for name in subfolders
            if not name.startswith(".") and not Path(folder, name, "pyvenv.cfg").exists()
        ]
        root = root_of(Path(folder), given)
        for name in names:
            if name.lower().endswith(".py") and not name.startswith("."):
                path = Path(folder, name)
                if is_repro(path, in_catalogue=True):
                    yield ReproFile(path, root)
