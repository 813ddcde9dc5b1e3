"""What parsing a repro has shown, kept in the user's cache by the script's text.

Only scripts with no helper are kept, and each is checked for a helper that has appeared since.
"""

import ast
import contextlib
import functools
import hashlib
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from harness._base.files import cache_folder, write_atomically
from harness._catalogue.fingerprint import possible_helpers


class Analysis(NamedTuple):
    fingerprint: str
    needs_fresh: bool
    cause: str | None
    helpers: tuple[Path, ...] = ()


def remembered(script: Path, source: str) -> Analysis | None:
    with contextlib.suppress(OSError, ValueError), open(_file_for(source), "rb") as file:
        *facts, names = json.load(file)
        folder = os.path.dirname(os.path.realpath(script))
        stems = (f"{folder}/{name}" for name in names)
        if not any(os.path.exists(stem) or os.path.exists(f"{stem}.py") for stem in stems):
            return Analysis(*facts)
    return None


def remember(source: str, tree: ast.Module, analysis: Analysis) -> None:
    if not analysis.helpers and (names := possible_helpers(tree)) is not None:
        with contextlib.suppress(OSError):  # A cache that cannot be written only costs time.
            write_atomically(Path(_file_for(source)), json.dumps([*analysis[:3], names]))


def _file_for(source: str) -> str:
    return f"{_folder()}/{hashlib.sha256(source.encode(errors='replace')).hexdigest()[:32]}"


@functools.cache
def _folder() -> Path:
    """Return a folder of this very analysis: another version of it may find otherwise."""
    code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return cache_folder() / "repros" / hashlib.sha256(code + sys.version.encode()).hexdigest()[:16]
