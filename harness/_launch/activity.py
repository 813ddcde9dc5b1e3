"""Decide whether a rank has hung or is only slow: for repros, `diagnose` and a team's job.

Blocked ranks use under 1% of a core (gloo wakes every 10 ms) and healthy ones 5% or more, even
under load. A rank that is starved of more than that has a thread that stays runnable.
"""

import math
import time
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from harness._agent import linux
from harness._launch.stalls import BLOCKED_CPU_SHARE, BLOCKED_SECONDS, Sleeps, Stalls
from harness._rules.observation import Position

_STARVED_SHARE_OF_SAMPLES = 0.6
_IDLE_CPU_SHARE = 0.2
_SAMPLES_KEPT = 200


class _Sample(NamedTuple):
    time: float
    cpu_seconds: float
    runnable: list[str]


class Activity:
    """Samples each rank's threads and descendants. Create it before the ranks start."""

    def __init__(self, *, judges_progress: bool) -> None:
        self._stalls = Stalls() if judges_progress else None
        self._sleeps = Sleeps()
        self._seen = linux.process_ids()
        self._rank_of: dict[int, int] = {}
        self._samples: dict[int, deque[_Sample]] = {}
        self._cpu_seen: dict[int, float] = {}

    @property
    def pids(self) -> Iterable[int]:
        """Return the processes of all ranks, as of the last sample."""
        return self._rank_of.keys()

    def sample(
        self, keepers: Mapping[int, int], positions: Mapping[int, Position], until: float = math.inf
    ) -> None:
        """Take a sample. `keepers` holds process ids by rank, and `positions` is by process id."""
        self._rank_of.update({keeper: rank for rank, keeper in keepers.items()})
        self._follow_descendants()
        if self._stalls:
            self._stalls.look(self._rank_of, positions, until)
        used = dict.fromkeys(keepers, 0.0)
        runnable: dict[int, list[str]] = {rank: [] for rank in keepers}
        for pid, rank in self._rank_of.items():
            if rank in keepers:
                cpu = linux.cpu_seconds(pid)
                used[rank] += max(0.0, cpu - self._cpu_seen.get(pid, 0.0))
                self._cpu_seen[pid] = cpu
                runnable[rank] += linux.runnable_threads(pid)
        now = time.monotonic()
        for rank in keepers:
            samples = self._samples.setdefault(rank, deque(maxlen=_SAMPLES_KEPT))
            total = used[rank] + (samples[-1].cpu_seconds if samples else 0.0)
            samples.append(_Sample(now, total, runnable[rank]))

    def is_idle(self, rank: int) -> bool:
        """Tell whether a rank needs no core at this moment. An idle rank need not be blocked."""
        samples = self._samples.get(rank, deque())
        return (
            len(samples) > 1
            and not samples[-1].runnable
            and _cpu_share(samples[-2], samples[-1]) < _IDLE_CPU_SHARE
        )

    def is_hung(self, rank: int, pid: int, until: float = math.inf) -> bool:
        """Tell whether a rank is blocked, and not in a sleep that ends before `until`."""
        is_sleeping = not self._stalls and self._sleeps.is_sleeping(pid, until)  # Stalls asks too.
        return not is_sleeping and self.is_blocked(rank)

    def is_blocked(self, rank: int) -> bool:
        """Tell whether a rank only waits. Where progress is judged, spinning is waiting too."""
        if not self._stalls:
            return self.uses_no_cpu(rank)
        return all(self.is_stuck(pid) for pid, owner in self._rank_of.items() if owner == rank)

    def is_stuck(self, pid: int) -> bool:
        return self._stalls is not None and self._stalls.is_stuck(pid)

    def uses_no_cpu(self, rank: int) -> bool:
        window: list[_Sample] = []
        for sample in reversed(self._samples.get(rank, ())):
            window.append(sample)
            if window[0].time - sample.time >= BLOCKED_SECONDS:
                break
        else:
            return False
        times_runnable = Counter(thread for sample in window for thread in sample.runnable)
        return _cpu_share(window[-1], window[0]) < BLOCKED_CPU_SHARE and max(
            times_runnable.values(), default=0
        ) < _STARVED_SHARE_OF_SAMPLES * len(window)

    def _follow_descendants(self) -> None:
        # Only a new process can be a new descendant, so a busy host costs one listing.
        alive = linux.process_ids()
        parents = {pid: found.parent for pid in alive - self._seen if (found := linux.stat(pid))}
        while adopted := [pid for pid, parent in parents.items() if parent in self._rank_of]:
            for pid in adopted:
                self._rank_of[pid] = self._rank_of[parents.pop(pid)]
        for pid in self._rank_of.keys() - alive:
            del self._rank_of[pid]
            self._cpu_seen.pop(pid, None)
        self._seen = alive


def _cpu_share(earlier: _Sample, later: _Sample) -> float:
    return (later.cpu_seconds - earlier.cpu_seconds) / (later.time - earlier.time)
