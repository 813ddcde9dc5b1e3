"""Scratch folders and shared memory: removed after use or, if a run is killed, by the next one."""

import contextlib
import os
import platform
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from harness._base.files import locked

_PREFIX = "repro-"
# This file lists the shared-memory segments to remove with its folder. It is written once the
# folder is locked, so an unlocked folder with this file belongs to no living run. The name has
# the host in it, since a shared disk may not show another host's locks.
_SEGMENTS = f".segments-{platform.node()}"
_SHARED_MEMORY = Path("/dev/shm")
_LOOKS_AT_A_SEGMENT = 4  # A segment exists for a moment before it is mapped.
_FULL_BELOW_BYTES = 1 << 20


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with contextlib.ExitStack() as lock, tempfile.TemporaryDirectory(prefix=_PREFIX) as name:
        folder = Path(name)
        with contextlib.suppress(OSError):  # Where there are no locks, nothing is swept.
            lock.enter_context(locked(folder, shared=True))
        (folder / _SEGMENTS).touch()
        try:
            yield folder
        finally:
            _remove_segments(folder)


def sweep() -> None:
    """Remove what this user's killed runs have left."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            is_ours = folder.lstat().st_uid == os.getuid() and not folder.is_symlink()
            if is_ours and (folder / _SEGMENTS).exists():
                with locked(folder, wait=False):
                    _remove_segments(folder)
                    shutil.rmtree(folder)


def is_full(folder: Path) -> bool:
    disk = os.statvfs(folder)
    blocks = disk.f_bavail if os.getuid() else disk.f_bfree  # Some blocks are kept for root.
    # A file system that does not count blocks or files gives 0 for their total.
    no_room = disk.f_blocks and blocks * disk.f_frsize < _FULL_BELOW_BYTES
    return bool(no_room or (disk.f_files and not disk.f_ffree))


class SegmentWatcher:
    """Notes the shared memory that an attempt makes, which a killed process cannot remove."""

    def __init__(self, folder: Path) -> None:
        self._listing = folder / _SEGMENTS
        self._looks = Counter(dict.fromkeys(_segments(), _LOOKS_AT_A_SEGMENT))

    def look(self, pids: Collection[int]) -> None:
        """Note the new segments that these processes have mapped, or that torch named for them."""
        new = [name for name in _segments() if self._looks[name] < _LOOKS_AT_A_SEGMENT]
        if not new:
            return
        self._looks.update(new)
        mapped = {name for pid in pids for name in _mapped_by(pid)}
        prefixes = tuple(f"torch_{pid}_" for pid in pids)
        with contextlib.suppress(OSError), self._listing.open("a") as listing:
            listing.writelines(f"{n}\n" for n in new if n in mapped or n.startswith(prefixes))


def _segments() -> list[str]:
    with contextlib.suppress(OSError):
        return os.listdir(_SHARED_MEMORY)
    return []


def _mapped_by(pid: int) -> list[str]:
    with contextlib.suppress(OSError):
        maps = Path(f"/proc/{pid}/maps").read_text(errors="replace")
        return re.findall(rf" {_SHARED_MEMORY}/([^/\s]+)$", maps, re.MULTILINE)
    return []


def _remove_segments(folder: Path) -> None:
    with contextlib.suppress(OSError):
        for name in set((folder / _SEGMENTS).read_text().split()).intersection(_segments()):
            with contextlib.suppress(OSError):
                (_SHARED_MEMORY / name).unlink()
