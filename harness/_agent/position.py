"""Where a process stands: the stack of each thread, and how many collectives it has begun."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import threading
import traceback
from typing import Any

from . import exceptions, flight_recorder

_MAX_FRAMES = 100


class Reader:
    """Reads the position. Create one before the script runs, and call `read` from our thread."""

    def __init__(self) -> None:
        # A thread that is inside torch when Python shuts down aborts the process. So an exit
        # handler takes this lock for good. A fork may inherit it locked, hence the timeout.
        self._may_call_torch = threading.Lock()
        atexit.register(self._may_call_torch.acquire, timeout=1)

    def read(self) -> dict[str, Any]:
        counters, pending = [], []
        if self._may_call_torch.acquire(blocking=False):
            try:
                counters, pending = _counters(), flight_recorder.backends_with_pending_work()
            finally:
                self._may_call_torch.release()
        return {
            "stacks": _stacks(),
            "counters": counters,
            "pending": pending,
            "our_thread": threading.get_native_id(),
        }


def _stacks() -> dict[int | None, list[tuple[str, int, str]]]:
    """Return the stacks by the kernel's id of each thread."""
    ids = {thread.ident: getattr(thread, "native_id", None) for thread in threading.enumerate()}
    ids[threading.main_thread().ident] = os.getpid()  # After a fork, `native_id` is the parent's.
    return {
        ids[ident]: [
            (each.f_code.co_filename, line or 0, each.f_code.co_name)
            for each, line in traceback.walk_stack(frame)
            if not exceptions.is_ours(each.f_code.co_filename)
        ][:_MAX_FRAMES][::-1]
        for ident, frame in sys._current_frames().items()
        if ids.get(ident)
    }


def _counters() -> list[int]:
    """Return each group's count of collectives. This works without Flight Recorder."""
    c10d: Any = sys.modules.get("torch.distributed.distributed_c10d")
    counters = []
    for group in list(getattr(getattr(c10d, "_world", None), "pg_map", ())):
        with contextlib.suppress(Exception):  # Only some backends count.
            counters.append(group._get_sequence_number_for_group())
    return counters
