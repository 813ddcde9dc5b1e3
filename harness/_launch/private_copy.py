"""A quick copy of a team's folder: code and small files are copied, and the rest is linked."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

MAX_ENTRIES, MAX_ENTRIES_OF_A_FOLDER = 10_000, 1_000
MAX_BYTES, MAX_BYTES_OF_A_FILE = 128 << 20, 16 << 20
_LEVELS_ABOVE = 3  # For paths such as ../data.
_ONLY_READ = {".git", ".repro", "node_modules"}
_MARKS_AN_ENVIRONMENT = {"pyvenv.cfg", "conda-meta"}
# Python looks for modules, and scripts for their output, beside where a link leads.
_CODE = (".py", ".sh")


class PrivateCopy:
    """The copy of /home/me/job is `root`/home/me/job."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.pipes: list[str] = []  # Writing to one changes no file.
        self._copied: dict[Path, tuple[int, int]] = {}

    def make(self, folder: Path, shared: Collection[str]) -> Path:
        """Copy a folder and return the copy. The `shared` paths in it are only linked."""
        self._place_of(folder).mkdir(parents=True)
        for parent in folder.parents[:_LEVELS_ABOVE]:
            for entry in _entries(parent, MAX_ENTRIES) or ():
                with contextlib.suppress(FileExistsError):  # It leads down to the copy.
                    self._link(entry.path)
        room = MAX_BYTES
        for _, size, path in sorted(self._make_folders(folder, shared)):
            is_small = size <= min(room, MAX_BYTES_OF_A_FILE)
            if is_small and os.access(path, os.R_OK):
                room -= size
                self._copy(path)
            else:
                self._link(path)
        return self._place_of(folder)

    def keep_only_changes(self) -> list[Path]:
        """Return the files that are new or changed, and free the room of the others."""
        changed = []
        for path in files_below(self.root):
            if self._copied.get(path) != version_of(path):
                changed.append(path)
            else:
                with contextlib.suppress(OSError):
                    path.unlink()
        return changed

    def _make_folders(self, top: Path, shared: Collection[str]) -> Iterator[tuple[bool, int, str]]:
        """Make the copy's folders and links, nearest first. Yield the files, to sort by need."""
        level, room = [_entries(top, None) or []], MAX_ENTRIES
        while level:
            below = []
            for entry in itertools.chain.from_iterable(level):
                if entry.path in shared or entry.name in _ONLY_READ:
                    self._link(entry.path)
                elif entry.is_symlink():
                    self._copy_link(entry.path, top)
                elif entry.is_file():
                    with contextlib.suppress(FileNotFoundError):
                        yield not entry.name.endswith(_CODE), entry.stat().st_size, entry.path
                elif not entry.is_dir():
                    self.pipes += [entry.path] if Path(entry.path).is_fifo() else []
                    self._link(entry.path)
                elif entry.name != "__pycache__":
                    inside = _entries(Path(entry.path), min(room, MAX_ENTRIES_OF_A_FOLDER))
                    if inside is None or _MARKS_AN_ENVIRONMENT & {each.name for each in inside}:
                        self._link(entry.path)
                    else:
                        room -= len(inside)
                        self._place_of(entry.path).mkdir()
                        below.append(inside)
            level = sorted(below, key=len)  # So that a data set does not use up the room.

    def _place_of(self, path: str | Path) -> Path:
        return self.root / Path(path).relative_to("/")

    def _link(self, path: str) -> None:
        self._place_of(path).symlink_to(path)

    def _copy(self, path: str) -> None:
        copy = self._place_of(path)
        with contextlib.suppress(FileNotFoundError):  # Another program has just removed it.
            shutil.copy2(path, copy)
            self._copied[copy] = version_of(copy)

    def _copy_link(self, path: str, top: Path) -> None:
        target = Path(os.path.realpath(path))
        self._place_of(path).symlink_to(
            self._place_of(target) if target.is_relative_to(top) else path
        )


def files_below(folder: Path) -> Iterator[Path]:
    """Yield the plain files below a folder. Links are not followed, and bytecode is left out."""
    for below, _, names in os.walk(folder):
        paths = (Path(below, name) for name in sorted(names) if not name.endswith(".pyc"))
        yield from (path for path in paths if not os.path.islink(path) and os.path.isfile(path))


def version_of(file: Path) -> tuple[int, int]:
    """Return what changes when a file is written."""
    found = file.stat()
    return found.st_size, found.st_mtime_ns


def _entries(folder: Path, most: int | None) -> list[os.DirEntry[str]] | None:
    """List a folder, or return None if it is too large or cannot be read."""
    with contextlib.suppress(OSError), os.scandir(folder) as found:
        entries = list(itertools.islice(found, None if most is None else most + 1))
        if most is None or len(entries) <= most:
            return sorted(entries, key=lambda entry: entry.name)
    return None
