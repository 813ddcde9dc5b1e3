"""Running a case on two releases at once: here, and in the other interpreter as a server."""

from __future__ import annotations

import gc
import os
import pickle
import signal
import socket
import subprocess
import warnings
from typing import Any

import torch

from .running import Case, Outcome, run

SECONDS_FOR_A_CASE = 300
_AGENT = os.path.join(os.path.dirname(os.path.dirname(__file__)), "__main__.py")


def prepare() -> None:
    warnings.simplefilter("ignore")
    gc.freeze()
    torch.set_num_threads(max(torch.get_num_threads() // 2, 1))  # The other side has the rest.


def main(descriptor: int) -> None:
    """Serve as the new side."""
    prepare()
    stream = socket.socket(fileno=descriptor).makefile("rwb")
    while stream.peek(1):
        case, options = pickle.load(stream)
        signal.alarm(SECONDS_FOR_A_CASE)
        pickle.dump(run(case, **options).as_data(), stream, 4)
        signal.alarm(0)
        stream.flush()
    os._exit(0)


class Sides:
    def __init__(self, new_python: str) -> None:
        self._python = new_python
        self._start()

    def __call__(
        self, case: Case, only_old: bool = False, **options: Any
    ) -> tuple[Outcome, Outcome]:
        if not only_old:
            pickle.dump((case, options), self._stream, 4)
            self._stream.flush()
        signal.alarm(SECONDS_FOR_A_CASE)
        old = run(case, **options)
        signal.alarm(0)
        return old, Outcome() if only_old else self._answer()

    def _answer(self) -> Outcome:
        try:
            return Outcome.of_data(pickle.load(self._stream))
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self._server.wait()
            if status >= 0:
                raise SystemExit(f"the new side ended with status {status}") from None
            self._start()
            return Outcome(error=(signal.Signals(-status).name, "the process dies"))

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = [self._python, _AGENT, "calls.sides", str(theirs.fileno())]
            self._server = subprocess.Popen(command, pass_fds=[theirs.fileno()])
            self._stream = ours.makefile("rwb")
