"""Writing files, locking folders and showing paths."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

import platformdirs

from harness._base.errors import UsageError


def cache_folder() -> Path:
    return platformdirs.user_cache_path("torch-repro-harness")


def write_atomically(path: Path, text: str, *, durable: bool = False) -> None:
    """Replace a file so that no reader ever sees half of it. Writers must take turns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("w", encoding="utf-8", errors="replace") as file:
            file.write(text)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        with contextlib.suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path | None, content: str | Mapping[str, object]) -> None:
    """Write text or JSON to `path`, if one is given. A plain file is replaced atomically."""
    if path is None:
        return
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    real = path.resolve()
    # /dev/stdout can lead to a plain file, which the shell holds open.
    is_stream = path.absolute().parts[1] in ("dev", "proc") and path.is_symlink()
    can_replace = real.is_file() and not real.is_mount() if real.exists() else True
    if can_replace and not is_stream and os.access(real.parent, os.W_OK):
        write_atomically(real, text)
    else:
        path.write_text(text, encoding="utf-8")


def check_writable(*paths: Path | None) -> None:
    """Refuse an output path that cannot be written, before an hour's run is spent on it."""
    for path in filter(None, paths):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"{path}: cannot write there: {error.strerror}") from None
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise UsageError(f"{path}: cannot write there; give the path of a file")


def can_write_in(folder: Path) -> bool:
    """Tell whether files can be written in a folder, without making it if it is missing."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if each.exists())
    return nearest.is_dir() and os.access(nearest, os.W_OK)


@contextlib.contextmanager
def locked(folder: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    """Lock the folder itself, since a lock file would be litter in the user's repository."""
    import fcntl  # Imported here, since Windows has no fcntl and can still list repros.

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def shown(path: Path) -> str:
    """Return a path as the user would type it from here."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
