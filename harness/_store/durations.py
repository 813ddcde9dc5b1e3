"""How long each repro took last time. It only orders the work, so losing it costs nothing."""

import contextlib
import json

from harness._base.files import write_atomically
from harness._store.run_folder import STATE_FOLDER

_SECONDS = STATE_FOLDER / "seconds.json"


def remembered_seconds() -> dict[str, float]:
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
        return {name: float(took) for name, took in json.loads(_SECONDS.read_bytes()).items()}
    return {}


def remember_seconds(seconds: dict[str, float]) -> None:
    with contextlib.suppress(OSError):
        write_atomically(_SECONDS, json.dumps({**remembered_seconds(), **seconds}))
