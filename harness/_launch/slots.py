"""Limiting how many attempts compute at once."""

import contextlib
import threading
from collections.abc import Callable, Iterator

from harness._base.errors import Cancelled
from harness._launch.job import Job
from harness._launch.kept import TICK_SECONDS

_MAX_RANKS_AT_ONCE = 64  # Bounds memory and descriptors. A larger job runs alone.


class Slots:
    """At most `count` attempts compute at once. An attempt that only waits gives up its slot."""

    def __init__(self, count: int, cancelled: threading.Event) -> None:
        self._count = count
        self._cancelled = cancelled
        self._changed = threading.Condition()
        self._busy: set[object] = set()
        self._running: dict[object, Job] = {}

    @contextlib.contextmanager
    def hold(self, job: Job) -> Iterator[Callable[[bool], None]]:
        """Wait for a slot. Yields a function by which the attempt says whether it is busy."""
        ticket = object()

        def set_busy(busy: bool) -> None:
            with self._changed:
                if busy:
                    self._busy.add(ticket)
                elif ticket in self._busy:
                    self._busy.remove(ticket)
                    self._changed.notify_all()

        with self._changed:
            while not self._cancelled.is_set() and not self._has_room_for(job):
                self._changed.wait(4 * TICK_SECONDS)
            if self._cancelled.is_set():
                raise Cancelled
            self._busy.add(ticket)
            self._running[ticket] = job
        try:
            yield set_busy
        finally:
            with self._changed:
                self._busy.discard(ticket)
                del self._running[ticket]
                self._changed.notify_all()

    def _has_room_for(self, job: Job) -> bool:
        others = self._running.values()
        return not others or (
            len(self._busy) < self._count
            and job.ranks + sum(other.ranks for other in others) <= _MAX_RANKS_AT_ONCE
            # Two jobs on one GPU would run each other out of memory.
            and not (job.gpus and any(other.gpus for other in others))
        )
