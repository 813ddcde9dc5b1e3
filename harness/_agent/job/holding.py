"""Keep a process that we have stopped from exiting, until the whole command is killed.

With status 0, `train && publish` would publish. With any other, torchrun would kill the ranks that
are still saving and start them again, and `train; publish` would publish all the same.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import os
import signal
import sys
import threading
import time
from typing import Any, NoReturn

from .. import linux
from .exchange import Exchange

_stopped: dict[int, Exchange] = {}  # By process id, so that a later fork is not held.


def prepare() -> None:
    """Call it as Python starts: the exit handler that is registered first runs last."""
    atexit.register(_hold_if_stopped)


def hold_at_exit(exchange: Exchange) -> None:
    _stopped[os.getpid()] = exchange
    exit_at_once = os._exit  # A fork of `multiprocessing` ends so, without exit handlers.

    def _exit(status: Any) -> NoReturn:
        if not status:
            _hold_if_stopped()
        exit_at_once(status)

    os._exit = _exit


def hold(exchange: Exchange) -> NoReturn:
    """Write out what Python would as it ends, and wait until the run is over."""
    for each in gc.get_objects():
        if issubclass(type(each), (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)):
            with contextlib.suppress(OSError, ValueError, RuntimeError):
                each.flush()
    linux.flush_c_streams()
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.SIG_DFL)  # The job's own handler may exit with 0.
    exchange.send("held")
    while exchange.request() is not None:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGKILL)
    sys.exit(1)


def _hold_if_stopped() -> None:
    if exchange := _stopped.get(os.getpid()):
        hold(exchange)
