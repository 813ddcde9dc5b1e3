"""Decide whether a rank has hung or is only slow: for repros, `diagnose` and a team's job.

Blocked ranks use under 1% of a core (gloo wakes every 10 ms) and healthy ones 5% or more, even
under load. A rank that is starved of more than that has a thread that stays runnable.

Where progress is judged, a process is also stuck if it begins no collective, reaches no new place
in its code, and uses the CPU only to wait: in a loop that polls, in the idle threads of its groups,
or for NCCL.
"""

import ast
import functools
import linecache
import math
import time
from collections import Counter, deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from harness._agent import linux
from harness._base.syntax import nodes_in, parse_or_none
from harness._rules.observation import Position, Stack
from harness._rules.polling import is_polling

BLOCKED_SECONDS = 1.0
BLOCKED_CPU_SHARE = 0.03
# A sleep outside these seconds counts as blocked: a short one polls, and a long one just waits.
_SHORTEST_SLEEP, _LONGEST_SLEEP = 0.2, 15
# Each gloo group has a thread that wakes every 10 ms, and takes about 0.1% of a core for that.
_IDLE_THREAD_SHARE = 0.01
_TURNS_OF_A_STARVED_THREAD = 25  # In a second. One that wakes to find nothing to do has more.
_STORE_THREAD = "pt_tcpstore"  # It only answers, so its clients show whether anything moves.
_STARVED_SHARE_OF_SAMPLES = 0.6
_IDLE_CPU_SHARE = 0.2
_SAMPLES_KEPT = 200


@dataclass
class _Look:
    time: float
    cpu_seconds: float
    threads: Mapping[int, linux.Thread]
    position: Position | None
    places: set[Stack] = field(default_factory=set)  # Seen since the process last worked.
    is_stuck: bool = False


class Sleeps:
    """Tracks `time.sleep`. A rank that will wake in time to go on is not blocked."""

    def __init__(self) -> None:
        self._last_seen: dict[int, float | None] = {}
        self._awake_by: dict[int, float] = {}

    def is_sleeping(self, pid: int, deadline: float) -> bool:
        now, wakes = time.monotonic(), linux.wake_time(pid)
        if wakes != self._last_seen.get(pid):
            self._last_seen[pid] = wakes
            if wakes and _SHORTEST_SLEEP < wakes - now < min(_LONGEST_SLEEP, deadline - now):
                self._awake_by[pid] = wakes
        return now < self._awake_by.get(pid, 0) + BLOCKED_SECONDS


class Stalls:
    def __init__(self) -> None:
        self._looks: dict[int, _Look] = {}
        self._sleeps = Sleeps()

    def look(
        self, pids: Collection[int], positions: Mapping[int, Position], deadline: float
    ) -> None:
        """Update what is known of these processes. Call it several times a second."""
        self._looks = {pid: look for pid, look in self._looks.items() if pid in pids}
        for pid in pids:
            before, position = self._looks.get(pid), positions.get(pid)
            is_sleeping = position is not None and self._sleeps.is_sleeping(pid, deadline)
            if before and time.monotonic() - before.time < BLOCKED_SECONDS:
                continue
            now = _Look(time.monotonic(), linux.cpu_seconds(pid), linux.threads(pid), position)
            self._looks[pid] = now
            if before and _is_stuck(pid, before, now, is_sleeping=is_sleeping):
                now.is_stuck, now.places = True, before.places
            elif before and not _has_worked(before, now, ()):
                now.places = before.places
            now.places.add(position.stacks.get(pid, ()) if position else ())

    def is_stuck(self, pid: int) -> bool:
        """Tell whether a process was stuck when last seen. A new process is not yet stuck."""
        return pid in self._looks and self._looks[pid].is_stuck


def _is_stuck(pid: int, before: _Look, now: _Look, *, is_sleeping: bool) -> bool:
    earlier, position = before.position, now.position
    # A process that holds the GIL cannot answer, and its last answer says nothing of the present.
    if position is None or earlier is None or position is earlier:
        return not is_sleeping and not _has_worked(before, now, ())
    if position.counters != earlier.counters:
        return False
    stack = position.stacks.get(pid, ())
    if "nccl" in position.pending and stack == earlier.stacks.get(pid):
        return True  # CUDA spins while it waits for the device, and so do NCCL's own threads.
    polling = _polling_threads(position) & _polling_threads(earlier)
    if pid not in polling and (is_sleeping or stack not in before.places):
        return False
    return not _has_worked(before, now, polling)


def _has_worked(before: _Look, now: _Look, polling: Collection[int]) -> bool:
    """Tell whether a process used the CPU other than to wait, or was starved of CPU."""
    seconds, used = now.time - before.time, now.cpu_seconds - before.cpu_seconds
    in_python = now.position.stacks if now.position else {}
    ours = now.position.our_thread if now.position else None
    for number, thread in now.threads.items():
        if (earlier := before.threads.get(number)) is None:
            continue
        own = thread.cpu_seconds - earlier.cpu_seconds
        if number in polling or number == ours or thread.name.startswith(_STORE_THREAD):
            used -= own
        elif _is_held_up(earlier, thread, seconds):
            return True
        elif number not in in_python:
            used -= min(own, _IDLE_THREAD_SHARE * seconds)
    return used >= BLOCKED_CPU_SHARE * seconds


def _is_held_up(earlier: linux.Thread, now: linux.Thread, seconds: float) -> bool:
    """Tell whether a thread keeps waiting for the disk, or for a core."""
    is_starved = now.turns - earlier.turns < _TURNS_OF_A_STARVED_THREAD * seconds
    return {earlier.state, now.state} <= {"R", "D"} and (now.state == "D" or is_starved)


def _polling_threads(position: Position) -> set[int]:
    return {
        thread
        for thread, stack in position.stacks.items()
        if any(_polls_at(frame.file, frame.line, bool(position.pending)) for frame in stack)
    }


@functools.lru_cache(maxsize=4096)
def _polls_at(file: str, line: int, has_pending_collective: bool) -> bool:
    return is_polling(_loops_in(file), line, has_pending_collective=has_pending_collective)


@functools.lru_cache(maxsize=256)
def _loops_in(file: str) -> ast.Module:
    """Return a file's `while` loops, or none if it cannot be read."""
    source = "".join(linecache.getlines(file))
    tree = parse_or_none(source) if "while" in source else None  # None for newer syntax than ours.
    return ast.Module([*nodes_in(tree, ast.While)] if tree else [], [])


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
