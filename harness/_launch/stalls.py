"""Tell a process that makes no progress from one that works, even if both use the CPU.

A process is stuck if it begins no collective, reaches no new place in its code, and uses the CPU
only to wait: in a loop that polls, in the idle threads of its groups, or for NCCL.
"""

import ast
import functools
import linecache
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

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


@dataclass
class _Look:
    time: float
    cpu_seconds: float
    threads: Mapping[int, linux.Thread]
    position: Position | None
    places: set[Stack] = field(
        default_factory=set
    )  # The stacks seen since the process last worked.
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
