"""Which run folders may go, and removing one without harm to a run that is going on."""

import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path

from harness._store.history import by_start_time, is_night

KEPT_NIGHTS = 14
KEPT_OTHER_RUNS = 20
# No lock is held between the steps of a run, nor for a task on another host.
_UNUSED_SECONDS = 24 * 3600


def beyond_the_limit(runs: Sequence[str]) -> set[str]:
    """Return the runs that are too old. Nights have their own limit, so other runs spare them."""
    dated = by_start_time(runs)
    nights = [run for run in dated if is_night(run)]
    others = [run for run in dated if not is_night(run)]
    return {*nights[:-KEPT_NIGHTS], *others[:-KEPT_OTHER_RUNS]}


def is_unused(folder: Path) -> bool:
    since = time.time() - _UNUSED_SECONDS
    return all(
        os.lstat(os.path.join(parent, name)).st_mtime < since
        for parent, _, names in os.walk(folder)
        for name in (".", *names)
    )


def remove(folder: Path, trash: Path) -> None:
    """Move a folder away before deleting it, so that a half-deleted run is never read."""
    trash.mkdir(exist_ok=True)
    folder.rename(trash / folder.name)
    for moved in trash.iterdir():  # Also what an interrupted removal left.
        shutil.rmtree(moved, ignore_errors=True)
