"""The new side of a replay: another interpreter that runs the cases which it is sent."""

from __future__ import annotations

import gc
import os
import pickle
import signal
import socket
import subprocess
from typing import Any

_AGENT = os.path.join(os.path.dirname(os.path.dirname(__file__)), "__main__.py")


def main(descriptor: int) -> None:
    gc.disable()  # torch imports faster without garbage collection.
    from .running import prepare, run

    prepare()
    stream = socket.socket(fileno=descriptor).makefile("rwb")
    while stream.peek(1):
        case, options = pickle.load(stream)
        pickle.dump(run(case, **options).as_data(), stream, 4)
        stream.flush()
    os._exit(0)


class Server:
    """It needs no torch here, so that the two sides can import theirs at the same time."""

    def __init__(self, python: str) -> None:
        self._python = python
        self._start()

    def send(self, case: Any, options: Any) -> None:
        pickle.dump((case, options), self._stream, 4)
        self._stream.flush()

    def receive(self) -> Any:
        """Return an outcome's data. If the case kills the server, another is started."""
        try:
            return pickle.load(self._stream)
        except (EOFError, OSError, pickle.UnpicklingError):
            if (status := self._process.wait()) >= 0:
                raise SystemExit(f"the new side ended with status {status}") from None
            self._start()
            return {}, (signal.Signals(-status).name, "the process dies")

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = [self._python, _AGENT, "calls.server", str(theirs.fileno())]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
            self._stream = ours.makefile("rwb")
