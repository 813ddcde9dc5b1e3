"""The two views of a repro: its file on disk, and what that file said when it was read."""

import ast
import contextlib
import importlib.util
import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from harness._base.errors import HeaderError
from harness._base.files import shown
from harness._base.syntax import NOT_PYTHON, parse
from harness._catalogue.analyses import Analysis, remember, remembered
from harness._catalogue.fingerprint import find_helpers, fingerprint
from harness._catalogue.fresh_ranks import needs_fresh_ranks
from harness._catalogue.header import Header, parse_header
from harness._catalogue.sniff import MAX_FILE_BYTES

LEDGER_FOLDER = "ledger"
SPAWNERS = {"spawn", "start_processes", "Process", "elastic_launch"}  # Calls that start ranks.
Versions = Mapping[Path, tuple[int, ...] | None]  # A version changes whenever its file is written.


@dataclass(frozen=True)
class ReproFile:
    path: Path
    root: Path  # The top folder of the file's catalogue.

    @cached_property
    def name(self) -> str:
        return os.path.splitext("/".join(self.path.parts[len(self.root.parts) :]))[0]

    def read_header(self) -> Header:
        """Read only the header, which is far quicker than `read`. Raises HeaderError."""
        return self._parse_header(self._source())

    def read(self) -> "Repro":
        """Read the header and the code. Raises HeaderError."""
        version, source = _version_of(self.path), self._source()
        header = self._parse_header(source)
        if not (analysis := remembered(self.path, source)):
            analysis = self._analysed(source, header)
        return Repro(
            self,
            shown(self.path),
            header,
            source,
            analysis.fingerprint,
            needs_fresh=analysis.needs_fresh,
            cause=analysis.cause,
            versions={self.path: version, **{path: _version_of(path) for path in analysis.helpers}},
        )

    def _analysed(self, source: str, header: Header) -> Analysis:
        try:
            tree = parse(source)
        except NOT_PYTHON as error:
            python = platform.python_version()
            raise self._invalid(f"Python {python} cannot parse the script: {error}") from None
        try:
            helpers = find_helpers(self.path, tree, self.root)
            folder = self.path.resolve().parent
            digest = fingerprint(
                tree, header, {os.path.relpath(p, folder): c for p, c in helpers.items()}
            )
        except (OSError, ValueError, RecursionError) as error:
            raise self._invalid(f"cannot read its code: {error}") from None
        needs_fresh = needs_fresh_ranks(header, tree, helpers.values())
        analysis = Analysis(digest, needs_fresh, ast.get_docstring(tree), tuple(helpers))
        remember(source, tree, analysis)
        return analysis

    def read_even_if_invalid(self) -> "Repro":
        """Read the file. For an invalid file, return an empty repro whose `invalid` says why."""
        try:
            return self.read()
        except HeaderError as error:
            return Repro(self, shown(self.path), Header(title="invalid"), invalid=str(error))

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
class Repro:
    file: ReproFile
    shown_path: str
    header: Header
    source: str = ""
    fingerprint: str | None = None
    needs_fresh: bool = False
    cause: str | None = None  # The script's docstring.
    versions: Versions = field(default_factory=dict)  # Of the script and helpers, as read.
    invalid: str | None = None

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def tree(self) -> ast.Module:
        """Parse the source again. Keeping every repro's tree would cost too much memory."""
        return parse(self.source)

    def versions_now(self) -> Versions:
        return {path: _version_of(path) for path in self.versions}

    def versions_if_unedited(self) -> Versions | None:
        """Return the files' versions now, or None if the code or header changed since reading."""
        if self.versions_now() == self.versions:
            return self.versions
        now = self.file.read_even_if_invalid()
        is_same = (now.fingerprint, now.header) == (self.fingerprint, self.header)
        return now.versions if is_same else None


def _version_of(path: Path) -> tuple[int, ...] | None:
    with contextlib.suppress(OSError):
        found = path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return None
