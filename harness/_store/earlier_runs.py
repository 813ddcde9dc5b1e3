"""What earlier runs in this folder did: how long each repro took, and which interpreter ran it."""

import contextlib
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from harness._base.files import write_atomically
from harness._store.run_folder import STATE_FOLDER

_SECONDS = STATE_FOLDER / "seconds.json"


def remembered_seconds() -> dict[str, float]:
    """Return how long each repro took. That only orders the work, so losing it costs nothing."""
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
        return {name: float(took) for name, took in json.loads(_SECONDS.read_bytes()).items()}
    return {}


def remember_seconds(seconds: dict[str, float]) -> None:
    with contextlib.suppress(OSError):
        write_atomically(_SECONDS, json.dumps({**remembered_seconds(), **seconds}))


def repros_run_by(python: str) -> set[str]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return set(json.loads(_file_of(python).read_bytes()))
    return set()


def remember_run_by(python: str, repros: Iterable[str]) -> None:
    with contextlib.suppress(OSError):
        write_atomically(_file_of(python), json.dumps(sorted(repros_run_by(python).union(repros))))


def _file_of(python: str) -> Path:
    folder = str(Path(python).parent).encode(errors="replace")  # python and python3 are one.
    return STATE_FOLDER / "interpreters" / f"{hashlib.sha256(folder).hexdigest()[:16]}.json"
