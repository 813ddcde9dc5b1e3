"""Let a job overwrite a large file, which its private copy of the folder holds only as a link."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import sys
from typing import Any

from ..imports import when_imported


def copy_on_write(copy: str, writable: list[str]) -> None:
    """Cover Python's `open` and `torch.save`. The kernel refuses other writes through a link."""

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if is_write and not isinstance(arguments[0], int):
            with contextlib.suppress(OSError, ValueError):
                _replace_link(os.fsdecode(arguments[0]), arguments[2], copy, writable)

    sys.addaudithook(hear)
    when_imported("torch.serialization", _open_in_python_first)


def _replace_link(name: str, flags: int, copy: str, writable: list[str]) -> None:
    if not os.path.islink(name):
        return
    path = os.path.join(os.path.realpath(os.path.dirname(name)), os.path.basename(name))
    original = os.readlink(path)
    if path == copy + original and original not in writable and os.path.isfile(original):
        draft = f"{path}.{os.getpid()}.copying"
        shutil.copyfile(os.devnull if flags & os.O_TRUNC else original, draft)
        # Another rank may have been quicker, and be writing to its own copy by now.
        os.replace(draft, path) if os.path.islink(path) else os.unlink(draft)


def _open_in_python_first(serialization: Any) -> None:
    """Show `torch.save` to the audit hook. Torch's own error would not name a refused path."""
    original = serialization._open_zipfile_writer

    @functools.wraps(original)
    def open_writer(file: Any) -> Any:
        is_path = isinstance(file, (str, os.PathLike))
        if is_path and (os.path.isfile(file) or not os.path.exists(file)):
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                open(file, "wb").close()
        return original(file)

    serialization._open_zipfile_writer = open_writer
