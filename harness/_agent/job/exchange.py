"""The files through which the controller and the processes of one run of a job talk.

NFS remembers for a minute that a name was missing, but looks again whenever a file is opened. So
the controller makes each file beforehand, and the processes open it anew each time.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from typing import Any

from .. import linux

SETTINGS = "settings.json"
EVENTS = "events"  # A folder with one file of JSON lines for each process.
CLAIMS = "claims"
AGREED = "agreed"  # Lines of a name, a tab and a number.
REQUEST = "request"  # One of the words below, and a count that shows the controller to be alive.
GO_ON, SEND_POSITIONS, SEND_STACKS, END = "go-on", "send-positions", "send-stacks", "end"
_ORPHANED_AFTER_SECONDS = 180


class Exchange:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        with open(self.path(SETTINGS)) as file:
            self.settings: dict[str, Any] = json.load(file)
        self.born = time.time()
        self.machine = linux.machine_name()
        self._heard, self._heard_at = "", time.monotonic()

    def path(self, name: str) -> str:
        return os.path.join(self._folder, name)

    def send(self, event: str, **fields: Any) -> None:
        """Append an event. The file is opened each time, so that a fork writes to its own."""
        name = f"{self.machine}-{os.getpid()}"
        line = json.dumps({"event": event, "time": time.time(), **fields})
        with contextlib.suppress(OSError), open(self.path(f"{EVENTS}/{name}"), "a") as file:
            file.write(f"{line}\n")

    def request(self) -> str | None:
        """Return what the controller asks for, or None if the run or the controller has ended."""
        try:
            with open(self.path(REQUEST)) as file:
                text = file.read()
        except FileNotFoundError:
            return None
        except OSError:  # The job may have run out of file descriptors.
            text = self._heard
        if text != self._heard:
            self._heard, self._heard_at = text, time.monotonic()
        word = text.partition(" ")[0]
        is_orphaned = time.monotonic() > self._heard_at + _ORPHANED_AFTER_SECONDS
        return None if word == END or is_orphaned else word

    def claim(self, name: str) -> bool:
        """Tell whether this process is the first of the run to claim this name."""
        try:
            os.mkdir(self.path(f"{CLAIMS}/{name}"))
        except FileExistsError:
            return False
        return True

    def agree(self, name: str, proposal: int | None) -> int | None:
        """Return the first number that any process has proposed under this name, if one has."""
        if proposal is not None and self.claim(name):
            with open(self.path(AGREED), "a") as file:
                file.write(f"{name}\t{proposal}\n")
        with open(self.path(AGREED)) as file:
            lines = [line.split("\t") for line in file if line.endswith("\n")]
        return next((int(line[1]) for line in lines if line[0] == name), None)
