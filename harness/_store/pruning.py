"""Which run folders may go, and removing one without harm to a run that is going on."""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness._store.history import is_night, oldest_first

KEPT_NIGHTS = 14
KEPT_OTHER_RUNS = 20
# No lock is held between the steps of a run, nor for a task on another host.
_QUIET_SECONDS = 24 * 3600


@contextlib.contextmanager
def locked(folder: Path, operation: int) -> Iterator[None]:
    """A run shares the lock of its folder, and whoever tidies the folder needs it alone."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)


def surplus(runs: Sequence[str]) -> set[str]:
    """Nights are counted apart, so that a busy day does not push them out."""
    dated = oldest_first(runs)
    nights = [run for run in dated if is_night(run)]
    others = [run for run in dated if not is_night(run)]
    return {*nights[:-KEPT_NIGHTS], *others[:-KEPT_OTHER_RUNS]}


def is_quiet(folder: Path) -> bool:
    since = time.time() - _QUIET_SECONDS
    return all(
        os.lstat(os.path.join(parent, name)).st_mtime < since
        for parent, _, names in os.walk(folder)
        for name in (".", *names)
    )


def remove(folder: Path, trash: Path) -> None:
    """It moves first, so that half a folder is never taken for a run."""
    trash.mkdir(exist_ok=True)
    folder.rename(trash / folder.name)
    for doomed in trash.iterdir():  # Also what an interrupted removal left.
        shutil.rmtree(doomed, ignore_errors=True)
