"""The two views of a repro: its file on disk, and what that file said when it was read."""

import ast
import importlib.util
import os
import platform
import warnings
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from harness._base.errors import HeaderError
from harness._base.files import shown
from harness._catalogue.fingerprint import fingerprint
from harness._catalogue.fresh_ranks import needs_fresh_ranks
from harness._catalogue.header import Header, parse_header
from harness._catalogue.sniff import MAX_FILE_BYTES

LEDGER_FOLDER = "ledger"


@dataclass(frozen=True)
class ReproFile:
    path: Path
    root: Path  # Of its catalogue.

    @cached_property
    def name(self) -> str:
        return os.path.splitext("/".join(self.path.parts[len(self.root.parts) :]))[0]

    def read_header(self) -> Header:
        """Read only the header, which is far quicker than `read`. Raises HeaderError."""
        return self._parse_header(self._source())

    def read(self) -> "Repro":
        """Read the header and the code. Raises HeaderError."""
        source = self._source()
        header = self._parse_header(source)
        try:
            tree = _parse(source)
            digest = fingerprint(tree, header)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            python = platform.python_version()
            raise self._invalid(f"Python {python} cannot parse the script: {error}") from None
        fresh, cause = needs_fresh_ranks(header, tree), ast.get_docstring(tree)
        return Repro(self, shown(self.path), header, source, digest, fresh, cause)

    def read_even_if_invalid(self) -> "Repro":
        """Read the file. If it is invalid, return a repro with an empty header that says why."""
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
    cause: str | None = None  # Its docstring.
    invalid: str | None = None

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def tree(self) -> ast.Module:
        """Parse the source again. Keeping every repro's tree would cost too much memory."""
        return _parse(self.source)


def _parse(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # The rank will print them.
        return ast.parse(source)
