"""Where a new repro goes: inside ./repros, and never over another file."""

import os
import re
from pathlib import Path

from harness._authoring.imports import ALWAYS_INSTALLED
from harness._base.errors import UsageError
from harness._catalogue.discovery import root_of
from harness._catalogue.repro import LEDGER_FOLDER

CATALOGUE = Path("repros")
_NAME = re.compile(r"\w[\w-]{0,99}(/\w[\w-]{0,99}){1,3}", re.ASCII)


def path_for(name: str) -> Path:
    plain = name.removeprefix("./").removeprefix(f"{CATALOGUE}/").removesuffix(".py")
    if not _NAME.fullmatch(plain):
        raise UsageError(
            f"'{name}' is not AREA/NAME, such as gloo/broadcast_column; "
            "use letters, digits, '_' and '-'"
        )
    *areas, stem = plain.split("/")
    if LEDGER_FOLDER in areas:
        raise UsageError(f"{name}: '{LEDGER_FOLDER}' holds the recorded outcomes; rename the area")
    if stem in ALWAYS_INSTALLED:
        raise UsageError(
            f"{name}: {stem}.py would hide the module {stem} from every repro beside it; "
            "choose another name"
        )
    path = CATALOGUE / f"{plain}.py"
    if os.path.lexists(path):
        raise _exists(path)
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(CATALOGUE)):
        raise UsageError(f"{path.parent}: is a link that leaves {CATALOGUE}/; choose another area")
    return path


def write_new(path: Path, text: str) -> bool:
    """Write a repro's file, and tell whether ./repros had to be created for it."""
    is_first = not CATALOGUE.exists()
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise _exists(path) from None
    # Repros are named from the folder with ledger/, which may be further up.
    root = root_of(CATALOGUE.absolute(), CATALOGUE.absolute())
    ((CATALOGUE if is_first else root) / LEDGER_FOLDER).mkdir(exist_ok=True)
    return is_first


def _exists(path: Path) -> UsageError:
    return UsageError(f"{path}: exists, and is never overwritten; choose another name or delete it")
