"""One process's part in a recording: where a call was made, and keeping it within the limit."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import json
import os
import pickle
import re
import sys
from typing import Any, Callable, Mapping

import torch

from .. import exceptions
from .exchange import CASES, EVENTS, LIMIT_MIB, SPENT
from .source import Source
from .tensors import NotKept, packed

TIMES_KEPT = frozenset((1, 4, 16, 128, 1024, 8192))  # Values change, so later calls are kept too.
TORCH = os.path.dirname(torch.__file__) + os.sep
_STANDARD = re.compile(re.escape(os.path.dirname(os.__file__)) + r"/(?!(site|dist)-packages/)|<")
_INSTALLED = re.compile(r"/(site|dist)-packages/")
_LEAST_KIB = 4
# By name, since tests replace the attributes of these modules.
_open, _write, _close, _stat, _dumps = os.open, os.write, os.close, os.stat, json.dumps


@functools.lru_cache(maxsize=None)
def is_plumbing(file: str) -> bool:
    """Tell whether a file is part of torch, of Python or of the harness."""
    return bool(file.startswith(TORCH) or _STANDARD.match(file) or exceptions.is_ours(file))


@functools.lru_cache(maxsize=None)
def is_teams(file: str) -> bool:
    return file.endswith(".py") and not is_plumbing(file) and not _INSTALLED.search(file)


class Recording:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self.test = ""  # The test, or the file of tests, that is running.
        self._folder = settings["folder"]
        self._has_compiled: set[str] = set()

    def send(self, event: str, **fields: Any) -> None:
        line = _dumps({"event": event, "test": self.test, **fields})
        self._append(f"{EVENTS}.{os.getpid()}", f"{line}\n".encode())

    def note_compiled(self) -> None:
        if self.test not in self._has_compiled:
            self._has_compiled.add(self.test)
            self.send("compiled")

    def own_path(self, file: str) -> str:
        """Return the team's path of a file in the private copy."""
        return os.path.abspath(file).replace(self.settings["copy"] + os.sep, os.sep, 1)

    def places(self) -> dict[str, Any]:
        """Return the innermost line of the team's code, and the line that made the call."""
        frame: Any = sys._getframe(1)
        caller = None
        while frame:
            file = frame.f_code.co_filename
            if not is_plumbing(file):
                caller = caller or (self.own_path(file), frame.f_lineno)
                if is_teams(file):
                    return {"site": (self.own_path(file), frame.f_lineno), "caller": caller}
            frame = frame.f_back
        return {"site": caller, "caller": caller}

    def keep(
        self,
        call: str,
        key: object,
        time: int,
        write: Callable[[Source], str],
        more: Mapping[str, Any] | None = None,
    ) -> None:
        """Keep the case whose code `write` returns, unless another process has kept that key."""
        where = {"call": call, **self.places(), **(more or {})}
        test = self.test if self.settings["by_test"] else ""
        name = hashlib.sha1(repr((call, where["caller"], key, time, test)).encode()).hexdigest()
        path = os.path.join(self._folder, CASES, f"{time:05}-{name[:20]}")
        if not where["site"] or os.access(path, os.F_OK):
            return
        try:
            # Half of the room is kept for calls that have not been seen yet.
            spent = _stat(os.path.join(self._folder, SPENT)).st_size
            if spent > (LIMIT_MIB << 10) // (1 if time == 1 else 2):
                raise NotKept(f"beyond the limit of {LIMIT_MIB} MiB")
            code = write(source := Source())
            tensors = {name: packed(each) for name, each in source.tensors.items()}
            data = pickle.dumps({**where, "test": self.test, "code": code, "tensors": tensors}, 4)
        except Exception as error:
            if time == 1:
                why = str(error) if isinstance(error, NotKept) else "on tensors that cannot be read"
                self.send("left out", **where, why=why)
            return
        if self._append(path, data, os.O_EXCL):
            self._append(SPENT, bytes(max(len(data) >> 10, _LEAST_KIB)))

    def _append(self, name: str, data: bytes, flags: int = os.O_APPEND) -> bool:
        with contextlib.suppress(OSError):
            file = _open(os.path.join(self._folder, name), os.O_WRONLY | os.O_CREAT | flags, 0o600)
            try:
                return _write(file, data) == len(data)
            finally:
                _close(file)
        return False
