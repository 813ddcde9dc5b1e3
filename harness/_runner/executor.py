"""The one place where attempts are made. Every command that runs a script goes through it."""

import os
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from harness._catalogue.fresh_ranks import is_read_at_import
from harness._catalogue.header import Symptom
from harness._launch.job import Job
from harness._launch.launcher import Launcher
from harness._launch.slots import Slots
from harness._rules.attempts import Attempt

_MAX_DEFAULT_JOBS = 8  # Each fresh rank holds its own torch in memory.


class Executor:
    """Safe to share between threads. Once `cancelled` is set, attempts raise Cancelled."""

    def __init__(self, jobs: int | None = None, *, always_fresh: bool = False) -> None:
        self.jobs = jobs or min(len(os.sched_getaffinity(0)), _MAX_DEFAULT_JOBS)
        self.cancelled = threading.Event()
        self.seconds: dict[Path, float] = defaultdict(float)  # Spent on each script.
        self._always_fresh = always_fresh
        self._slots = Slots(self.jobs, self.cancelled)
        self._launchers: dict[str, Launcher] = {}

    def attempt(
        self, python: str, job: Job, symptoms: Sequence[Symptom] = (), *, fresh: bool
    ) -> Attempt:
        launcher = self._launchers.setdefault(python, Launcher(python, self._slots, self.cancelled))
        fresh = fresh or self._always_fresh or is_read_at_import(job.env)
        observation, fresh, seconds = launcher.launch(job, fresh=fresh)
        self.seconds[job.script] += seconds
        return Attempt.of(observation, symptoms, fresh=fresh)

    def end_warm_parents(self) -> None:
        """Free their memory. The next warm attempt starts new ones."""
        while self._launchers:
            self._launchers.popitem()[1].close()

    def close(self) -> None:
        self.cancelled.set()
        self.end_warm_parents()
