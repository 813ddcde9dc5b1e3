"""Attempts in one interpreter, on warm or fresh ranks."""

import contextlib
import errno
import tempfile
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from harness._launch.attempt import ParentLost, run_attempt
from harness._launch.job import Job
from harness._launch.parents import WarmParents, WarmUnavailable
from harness._launch.slots import Slots
from harness._rules.observation import Observation

_WARM_TRIES = 3


class Launched(NamedTuple):
    observation: Observation
    fresh: bool  # Also when warm ranks were asked for but could not be had.
    seconds: float  # Not counting the wait for a slot.


class Launcher:
    """Safe to share between threads. Closing it ends the warm parents."""

    def __init__(self, python: str, slots: Slots, cancelled: threading.Event) -> None:
        self._python = python
        self._slots = slots
        self._cancelled = cancelled
        self._parents = WarmParents(python, cancelled)

    def close(self) -> None:
        self._parents.close()

    def launch(self, job: Job, *, fresh: bool) -> Launched:
        with self._slots.hold(job) as on_busy:
            began = time.monotonic()
            try:
                observation, fresh = self._attempt(job, fresh, on_busy)
            except OSError as error:  # Out of disk, memory, descriptors or processes.
                why = f"the ranks could not be started: {error}"
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    why = f"the disk of {tempfile.gettempdir()} is full; make room, or set TMPDIR"
                observation = Observation((), trouble=why)
            return Launched(observation, fresh, time.monotonic() - began)

    def _attempt(
        self, job: Job, fresh: bool, on_busy: Callable[[bool], None]
    ) -> tuple[Observation, bool]:
        for _ in range(0 if fresh else _WARM_TRIES):
            with contextlib.suppress(ParentLost, WarmUnavailable):
                return run_attempt(
                    job, self._python, self._parents, self._cancelled, on_busy
                ), False
        return run_attempt(job, self._python, None, self._cancelled, on_busy), True
