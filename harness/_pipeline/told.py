"""What earlier nights have told, so that a night tells each finding once."""

import contextlib

from pydantic import TypeAdapter

from harness._base.files import write_atomically
from harness._pipeline.format_1 import told_in_format_1
from harness._rules.finding import Finding
from harness._rules.gate import Told
from harness._store.run_folder import NIGHTLY_FOLDER

_TOLD = NIGHTLY_FOLDER / "told.json"


def read_told() -> Told:
    """Return the findings that were told. If they cannot be read, all are news again."""
    with contextlib.suppress(OSError, ValueError):
        if not _TOLD.exists():
            return told_in_format_1()
        return TypeAdapter(dict[str, list[Finding]]).validate_json(_TOLD.read_bytes())
    return {}


def remember_told(told: Told) -> None:
    write_atomically(_TOLD, TypeAdapter(Told).dump_json(told, indent=1).decode())
