"""The warm parents of one interpreter."""

import contextlib
import os
import select
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from harness._base.errors import Cancelled
from harness._launch.job import Job
from harness._launch.kept import TICK_SECONDS, Keeper, agent_command, channel_pair
from harness._launch.scratch import scratch_folder
from harness._launch.surroundings import shared_env

STARTUP_SECONDS = 300
# Forks of one parent share a string-hash seed, so neighbouring ranks come from different ones.
_PARENTS = 2
_FAILED_STARTS_ALLOWED = 2


class WarmUnavailable(Exception):
    """Parents keep dying as they start, so only fresh ranks can be had."""


class _Parent:
    def __init__(self, python: str, folder: Path) -> None:
        self.requests, theirs = channel_pair()
        self.was_ready = False
        try:
            self.keeper = Keeper.spawn(
                agent_command(python, "parent", theirs),
                env={**shared_env(gpus=False), "TMPDIR": str(folder)},
                cwd=folder,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                descriptors=[theirs],
            )
        finally:
            os.close(theirs)

    def is_ready(self, cancelled: threading.Event) -> bool:
        """Wait for the parent's imports, and tell whether the parent is still alive."""
        poller = select.poll()
        poller.register(self.requests.socket, select.POLLIN)
        deadline = time.monotonic() + STARTUP_SECONDS
        while not self.requests.ended and time.monotonic() < deadline:
            if cancelled.is_set():
                raise Cancelled
            if poller.poll(0 if self.was_ready else TICK_SECONDS * 1000):
                self.was_ready |= bool(self.requests.read())
            elif self.was_ready:
                return True
        return False


class WarmParents:
    """Starts each parent when a job first needs it, and replaces a parent that dies."""

    def __init__(self, python: str, cancelled: threading.Event) -> None:
        self._python = python
        self._cancelled = cancelled
        self._lock = threading.Lock()
        self._starting = threading.Lock()  # Not held during imports, so those can overlap.
        self._folder: Path | None = None
        self._owned = contextlib.ExitStack()
        self._serving: list[_Parent] = []
        # A dead parent's keeper stays to the end: closing it would kill ranks that still run.
        self._all: list[_Parent] = []
        self._failed_starts = 0

    def fork(self, rank: int, job: Job, descriptors: Sequence[int]) -> None:
        """Ask for a rank. If the parent dies first, the descriptors' peers see them close."""
        if job.first_parent is None:
            index, needed = rank % _PARENTS, min(job.ranks, _PARENTS)
        else:
            index, needed = job.first_parent + rank, job.first_parent + job.ranks
        with self._starting:
            while len(self._serving) < needed:
                self._serving.append(self._start())
        with self._lock:
            while self._failed_starts <= _FAILED_STARTS_ALLOWED:
                parent = self._serving[index]
                if parent.is_ready(self._cancelled):
                    try:
                        socket.send_fds(parent.requests.socket, [b"f"], descriptors)
                    except ConnectionError:
                        continue
                    return
                self._failed_starts = 0 if parent.was_ready else self._failed_starts + 1
                if self._failed_starts <= _FAILED_STARTS_ALLOWED:
                    self._serving[index] = self._start()
            raise WarmUnavailable

    def close(self) -> None:
        for parent in self._all:
            parent.keeper.start_killing()
        for parent in self._all:
            parent.keeper.close()
            parent.requests.socket.close()
        self._owned.close()
        self._folder, self._serving, self._all = None, [], []

    def _start(self) -> _Parent:
        self._folder = self._folder or self._owned.enter_context(scratch_folder())
        self._all.append(_Parent(self._python, self._folder))
        return self._all[-1]
