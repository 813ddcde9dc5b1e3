"""One process of a job: what it is, which new files it reads, and how it ends."""

from __future__ import annotations

import _thread
import atexit
import contextlib
import itertools
import os
import re
import signal
import sys
import threading
import time
import traceback
from typing import Any, Callable

from .. import exceptions, flight_recorder, linux, position
from ..imports import when_imported
from ..protection import protect_or_exit
from . import clock, holding, seeds, writes
from .exchange import SEND_POSITIONS, SEND_STACKS, Exchange

_LAUNCHER = re.compile(
    r"(.*/)?(torchrun|accelerate|accelerate-launch|deepspeed)"
    r"|torch\.distributed\.(run|launch)|accelerate\.commands\.\w+|deepspeed\.launcher\.\w+"
)
_LOOK_EVERY_SECONDS = 0.5
_LOOKS_BETWEEN_REMOTE_POSITIONS = 20
_MAX_READS = 200


def start(folder: str) -> None:
    """Follow this process. Launchers drop variables, so the run's folder is where we were found."""
    exchange = Exchange(folder)
    os.environ.setdefault("TORCH_FR_BUFFER_SIZE", "2000")
    if protection := exchange.settings["protection"]:
        protect_or_exit(protection)
        writes.copy_on_write(protection["copy"], protection["writable"])
    if _is_launcher():
        return
    if exchange.settings.get("diagnose"):
        when_imported("torch", lambda torch: _only_watch(torch, exchange))
        return
    holding.prepare()
    clock.set_speed(exchange.settings["clock_speed"])
    seeds.seed_python()
    reads = _Reads(exchange)
    when_imported("torch", lambda torch: _watch(torch, exchange, reads))


def _is_launcher() -> bool:
    with open("/proc/self/cmdline", errors="replace") as file:
        arguments = file.read().split("\0")[1:]
    program = next((each for each in arguments if not each.startswith("-")), "")
    return bool(_LAUNCHER.fullmatch(program))


def _only_watch(torch: Any, exchange: Exchange) -> None:
    from .diagnosing import Watcher

    Watcher(torch, exchange, lambda on_look: _start_helper_thread(exchange, on_look))


def _watch(torch: Any, exchange: Exchange, reads: _Reads) -> None:
    from . import randomness, side_errors
    from .passes import Passes
    from .steps import Steps

    rank = seeds.rank_before_any_group()
    exchange.send("torch", version=str(torch.__version__), python=sys.executable, rank=rank)
    flight_recorder.turn_on()
    seeds.seed_torch(torch)
    randomness.align(exchange)
    steps = Steps(exchange, on_first_step=reads.stop)
    steps.install()
    passes = Passes(exchange, steps)
    passes.install()
    side_errors.report_side_errors(exchange, on_childs_end=passes.end)
    _start_helper_thread(exchange, _position_sender(exchange))
    atexit.register(_report_end, exchange)
    atexit.register(passes.end)
    if recording := exchange.settings["recording"]:
        from ..calls.recorder import Recorder

        Recorder(recording).start()


def _position_sender(exchange: Exchange) -> Callable[[], None]:
    """Return what tells, on request, where this process stands. Other hosts do so seldom."""
    reader, looks = position.Reader(), itertools.count()
    is_local = exchange.machine == exchange.settings["machine"]

    def send() -> None:
        is_due = is_local or not next(looks) % _LOOKS_BETWEEN_REMOTE_POSITIONS
        if is_due and exchange.request() == SEND_POSITIONS:
            exchange.send("position", **reader.read())

    return send


def _report_end(exchange: Exchange) -> None:
    error = getattr(sys, "last_value", None)  # Python sets it for an uncaught exception.
    raised = exceptions.describe_chain(error)[0] if error else None
    exchange.send("ended", raised=raised, host_memory=linux.memory_bytes()[1])


def _start_helper_thread(exchange: Exchange, on_look: Callable[[], None]) -> None:
    """Start a thread that tells where a hung process stands, and ends an orphaned one."""

    def look() -> None:
        has_answered = False
        while (request := exchange.request()) is not None:
            if request == SEND_STACKS and not has_answered:
                has_answered = True
                flight_recorder.send(exchange.send)
                frame = sys._current_frames().get(threading.main_thread().ident or 0)
                stack = [(f.filename, f.lineno, f.name) for f in traceback.extract_stack(frame)]
                exchange.send("stack", stack=[f for f in stack if not exceptions.is_ours(f[0])])
            on_look()
            time.sleep(_LOOK_EVERY_SECONDS)
        os.kill(os.getpid(), signal.SIGKILL)

    # The thread inherits the mask, so that signals go where they would without it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    _thread.start_new_thread(look, ())
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class _Reads:
    """Reports the files that are read before the first step, and were written during the check."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._seen: set[str] = set()
        self._is_on = True
        sys.addaudithook(self._hear)

    def stop(self) -> None:
        self._is_on = False

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not self._is_on or isinstance(arguments[0], int):
            return
        with contextlib.suppress(OSError, ValueError, TypeError):
            path = os.path.abspath(os.fsdecode(arguments[0]))
            is_code = path.endswith((".py", ".pyc")) or path.startswith(
                ("/proc/", "/sys/", "/dev/")
            )
            if is_code or arguments[2] & os.O_WRONLY or path in self._seen:
                return
            written = os.stat(path).st_mtime
            if written > self._exchange.settings["since"] and os.path.isfile(path):
                files = [
                    frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe())
                ]
                loaders = ("torch/serialization.py", "torch/distributed/checkpoint/")
                by_torch = any(each in file for each in loaders for file in files)
                if by_torch or len(self._seen) < _MAX_READS:
                    self._seen.add(path)
                    self._exchange.send("read", path=path, written=written, by_torch=by_torch)
