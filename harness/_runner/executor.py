"""The one place where attempts are made. Every command that runs a script goes through it."""

import contextlib
import errno
import os
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from harness._catalogue.fresh_ranks import is_read_at_import
from harness._catalogue.header import Header
from harness._launch.attempt import ParentLost, run_attempt
from harness._launch.job import Job
from harness._launch.parents import WarmParents, WarmUnavailable
from harness._launch.scratch import sweep
from harness._launch.slots import Slots
from harness._rules.attempts import Attempt, Attempts
from harness._rules.observation import Observation

_MAX_DEFAULT_JOBS = 8  # Each fresh rank holds its own torch in memory.
_SECONDS_WORTH_A_RERUN = 60
_RANKS_FOR_EACH_CORE = 2
_WARM_TRIES = 3
_MAX_PARENTS = 8  # Each holds its own torch in memory.
_SCRIPTS_WORTH_MORE_PARENTS = 10  # A parent costs as much as a fresh rank, so it must be shared.


class Executor:
    """Safe to share between threads. Once `cancelled` is set, attempts raise Cancelled."""

    def __init__(
        self, jobs: int | None = None, *, always_fresh: bool = False, scripts: int = 1
    ) -> None:
        self.jobs = jobs or min(len(os.sched_getaffinity(0)), _MAX_DEFAULT_JOBS)
        self.cancelled = threading.Event()
        self.seconds: dict[Path, float] = defaultdict(float)  # Spent on each script.
        self._always_fresh = always_fresh
        self._shares_parents = scripts >= _SCRIPTS_WORTH_MORE_PARENTS
        self._slots = Slots(self.jobs, self.cancelled)
        self._parents: dict[str, WarmParents] = {}  # By interpreter.
        sweep()

    def attempt(
        self, python: str, job: Job, header: Header | None = None, *, fresh: bool
    ) -> Attempt:
        fresh = fresh or self._always_fresh or is_read_at_import(job.env)
        if fresh and not job.in_place:
            # Each fresh rank imports torch's lazy parts again, which is slow on few cores.
            crowding = job.ranks / (_RANKS_FOR_EACH_CORE * len(os.sched_getaffinity(0)))
            job = replace(job, timeout=job.timeout * max(crowding, 1))
        with self._slots.hold(job) as on_busy:
            began = time.monotonic()
            try:
                observation, fresh = self._launch(python, job, fresh, on_busy)
            except OSError as error:  # Out of disk, memory, descriptors or processes.
                why = f"the ranks could not be started: {error}"
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    why = f"the disk of {tempfile.gettempdir()} is full; make room, or set TMPDIR"
                observation = Observation((), trouble=why)
            seconds = time.monotonic() - began
        self.seconds[job.script] += seconds
        return Attempt.of(observation, header, fresh=fresh, seconds=seconds)

    def _launch(
        self, python: str, job: Job, fresh: bool, on_busy: Callable[[bool], None]
    ) -> tuple[Observation, bool]:
        """Run the ranks, and tell whether they were fresh, as they are if warm parents fail."""
        parents = self._parents.setdefault(python, WarmParents(python, self.cancelled))
        for _ in range(0 if fresh else _WARM_TRIES):
            with contextlib.suppress(ParentLost, WarmUnavailable):
                return run_attempt(job, python, parents, self.cancelled, on_busy), False
        return run_attempt(job, python, None, self.cancelled, on_busy), True

    def attempt_with_new_seeds(
        self, python: str, job: Job, header: Header | None, *, earlier: int
    ) -> Attempt:
        """Give each rank a hash seed that none had in this many earlier attempts of this kind."""
        first = earlier * job.ranks
        fresh = not self._shares_parents or first + job.ranks > _MAX_PARENTS
        attempt = self.attempt(python, replace(job, first_parent=first), header, fresh=fresh)
        return replace(attempt, has_new_seeds=not attempt.fresh)

    def attempt_until_clear(
        self,
        python: str,
        job: Job,
        header: Header | None = None,
        *,
        fresh: bool,
        announce: Callable[[str], None] = lambda text: None,
    ) -> Attempt:
        """Make one attempt. Repeat a short one that fails only after the script's last line."""
        attempts = Attempts()
        while True:
            attempt = self.attempt(python, job, header, fresh=fresh)
            attempts = attempts.plus(attempt)
            is_open = attempts.total.late and attempts.total.needs_a_retry
            is_worth_it = (
                not attempts.total.is_cut_short and attempt.seconds <= _SECONDS_WORTH_A_RERUN
            )
            if not (is_open and is_worth_it):
                break
            announce("A failure after the last line can be chance, so it runs again.")
        if attempts.late_note and not attempt.is_late:
            notes = {"notes": (*attempt.evidence.notes, attempts.late_note)}
            return replace(attempt, evidence=attempt.evidence.model_copy(update=notes))
        return attempt

    def end_warm_parents(self) -> None:
        """Free the warm parents' memory. The next warm attempt starts new ones."""
        while self._parents:
            self._parents.popitem()[1].close()

    def close(self) -> None:
        self.cancelled.set()
        self.end_warm_parents()
