"""One attempt: start the ranks, watch until there is nothing left to learn, and stop them."""

import contextlib
import selectors
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from harness._agent.store import bound_socket
from harness._base.errors import Cancelled
from harness._launch import stacks
from harness._launch.activity import BLOCKED_SECONDS, Activity
from harness._launch.job import Job
from harness._launch.kept import TICK_SECONDS
from harness._launch.parents import STARTUP_SECONDS, WarmParents
from harness._launch.process import RankProcess
from harness._launch.scratch import SegmentWatcher, is_full, scratch_folder
from harness._launch.surroundings import rank_envs
from harness._rules.observation import Observation

_GRACE_SECONDS = 5  # For peers that are still computing after a rank has failed.
_TEARDOWN_SECONDS = 10  # For a script that reached its end just in time.
_LOOK_EVERY_SECONDS = 0.5
_REPLY_SECONDS = 1
_ASK_EVERY_SECONDS = 0.4  # For a rank's position.
# How long to go on watching at the deadline, since a rank may have blocked a moment ago.
_SETTLE_SECONDS = 2 * BLOCKED_SECONDS


class ParentLost(Exception):
    """A warm parent died before it forked. No script has run, so the attempt can start over."""


def run_attempt(
    job: Job,
    python: str,
    parents: WarmParents | None,
    cancelled: threading.Event,
    on_busy: Callable[[bool], None],
) -> Observation:
    """Run the ranks once. However it ends, none of their processes or files is left."""
    with contextlib.ExitStack() as owned:
        folder = owned.enter_context(scratch_folder())
        for name in ("work", "tmp"):
            (folder / name).mkdir()
        port = owned.enter_context(bound_socket(0)).getsockname()[1]
        watch = _AttemptWatch(job, folder, cancelled)
        owned.enter_context(watch.selector)
        ranks = watch.ranks
        # The steps run in reverse, so all the ranks die at once.
        for step in (RankProcess.close, RankProcess.start_killing):
            for rank in ranks:
                owned.callback(step, rank)
        cwd = Path.cwd() if job.in_place else job.directory or folder / "work"
        for rank, env in zip(ranks, rank_envs(job, python, port, folder / "tmp"), strict=True):
            rank.start(python, parents, env, cwd)
        if not watch.await_forks():
            if parents:
                raise ParentLost
            return watch.give_up("a rank could not be started")
        for rank in ranks:
            rank.release([peer.pid for peer in ranks], port)
        return watch.until_decided(on_busy)


class _AttemptWatch:
    def __init__(self, job: Job, folder: Path, cancelled: threading.Event) -> None:
        self._job = job
        self.selector = selectors.DefaultSelector()
        self.ranks = [RankProcess(rank, job, folder, self.selector) for rank in range(job.ranks)]
        self._cancelled = cancelled
        self._folder = folder
        self._disk_was_full = False
        # What a user's own job puts in shared memory may be meant to stay.
        self._segments = None if job.in_place else SegmentWatcher(folder)
        self._activity = Activity(judges_progress=job.judges_progress)
        self._asked_at = 0.0
        self._time_left = job.timeout
        self._startup_left: float = STARTUP_SECONDS
        self._grace_left: float = _GRACE_SECONDS
        self._teardown_left: float = _TEARDOWN_SECONDS
        self._blocked_since: float | None = None

    @property
    def _remaining(self) -> list[RankProcess]:
        return [rank for rank in self.ranks if not rank.is_over]

    def await_forks(self) -> bool:
        self._wait(lambda: all(r.pid or r.is_lost for r in self.ranks), STARTUP_SECONDS)
        return all(rank.pid for rank in self.ranks)

    def until_decided(self, on_busy: Callable[[bool], None]) -> Observation:
        next_look = 0.0
        while self._tick():
            if self._is_told_to_stop():
                return self._observe()
            if any(rank.is_lost for rank in self.ranks):
                lost = self.give_up("something killed the process that watches a rank")
                return replace(lost, keeper_was_killed=True)
            if self._startup_left < 0:
                return self.give_up(f"torch was not imported within {STARTUP_SECONDS} s")
            on_busy(not all(self._activity.is_idle(rank.rank) for rank in self._remaining))
            if self._time_left < 0:
                return self._at_deadline()
            if (self._blocked_since or self._grace_left < 0) and time.monotonic() >= next_look:
                by_stacks = self._job.decides_by_stacks and self._blocked_since is not None
                if by_stacks:
                    self._take_stacks()
                if self._job.is_decided(self._observe()):
                    return self._conclude(have_stacks=by_stacks)
                next_look = time.monotonic() + _LOOK_EVERY_SECONDS
        return self._conclude()

    def give_up(self, trouble: str) -> Observation:
        return Observation(self._observe().ranks, trouble=trouble)

    def _is_told_to_stop(self) -> bool:
        return self._job.stop is not None and self._job.stop.is_set()

    def _tick(self) -> bool:
        """Wait a moment, sample the ranks and update the clocks. Tell whether any is left."""
        before = time.monotonic()
        # Sampling costs by the thread, so many ranks, and those that stay up, get less of it.
        ticks = 6 if self._job.stop else 1 if len(self.ranks) < 8 else 2
        self._wait(lambda: not self._remaining or self._is_told_to_stop(), TICK_SECONDS * ticks)
        self._disk_was_full |= is_full(self._folder)
        if self._segments:
            self._segments.look({*self._activity.pids, *(rank.pid or 0 for rank in self.ranks)})
        remaining = self._remaining
        if not remaining:
            return False
        keepers = {rank.rank: rank.keeper_pid or 0 for rank in remaining}
        positions = {rank.pid: rank.position for rank in remaining if rank.pid and rank.position}
        self._activity.sample(keepers, positions, until := time.monotonic() + self._time_left)
        now = time.monotonic()
        if any(rank.starting for rank in remaining):
            self._startup_left -= now - before
        else:
            self._time_left -= now - before
            if all(rank.ending for rank in remaining):
                self._teardown_left -= now - before
                self._time_left = max(self._time_left, self._teardown_left)
            if any(rank.has_failed for rank in self.ranks):
                self._grace_left -= now - before
        if self._job.judges_progress and now - self._asked_at > _ASK_EVERY_SECONDS:
            self._asked_at = now
            for rank in remaining:
                rank.request_position()
        hung = [self._activity.is_hung(rank.rank, rank.pid or 0, until) for rank in remaining]
        if all(hung) and not any(rank.starting for rank in remaining):
            self._blocked_since = self._blocked_since or now - BLOCKED_SECONDS
        else:
            self._blocked_since = None
        return True

    def _at_deadline(self) -> Observation:
        settled = time.monotonic() + _SETTLE_SECONDS
        while time.monotonic() < settled:
            if all(self._activity.is_blocked(r.rank) for r in self._remaining) or not self._tick():
                break
        return self._conclude()

    def _conclude(self, *, have_stacks: bool = False) -> Observation:
        # Observe first: asking a busy rank for its stack can crash it, which is not its fault.
        observed = self._observe()
        if not self._remaining:
            return observed
        self._take_collectives()
        if not have_stacks:
            self._take_stacks()
        pairs = zip(self.ranks, observed.ranks, strict=True)
        return replace(observed, ranks=tuple(rank.with_stacks(report) for rank, report in pairs))

    def _take_stacks(self) -> None:
        asked = self._remaining
        for rank in asked:
            rank.request_stack(blocked=self._activity.uses_no_cpu(rank.rank))
        dumps: list[str] = []

        def written() -> bool:
            previous, dumps[:] = list(dumps), [rank.stack_dump() for rank in asked]
            return dumps == previous and all(
                d or r.is_over for d, r in zip(dumps, asked, strict=True)
            )

        deadline = time.monotonic() + _REPLY_SECONDS
        while not written() and time.monotonic() < deadline:
            self._wait(lambda: False, TICK_SECONDS)
        for rank, dump in zip(asked, dumps, strict=True):
            rank.blocked_stack = stacks.main_thread_stack(dump)
            rank.thread_stack = stacks.other_thread_stack(dump, rank.script)

    def _take_collectives(self) -> None:
        asked = [r for r in self._remaining if r.has_flight_recorder and not r.ending]
        for rank in asked:
            rank.request_collectives()
        self._wait(
            lambda: all(r.collectives is not None or r.is_over for r in asked), _REPLY_SECONDS
        )

    def _observe(self) -> Observation:
        reports = tuple(
            rank.report(blocked=self._activity.is_blocked(rank.rank), died_at=self._died_at(rank))
            for rank in self.ranks
        )
        blocked = time.monotonic() - self._blocked_since if self._blocked_since else 0
        troubles = (
            f"rank {rank.rank} ended before the script began: {report.last_line}"
            for rank, report in zip(self.ranks, reports, strict=True)
            if rank.is_over and not rank.has_started
        )
        trouble = next(troubles, None)
        full_disk = str(self._folder.parent) if self._disk_was_full else None
        torch = next((rank.torch for rank in self.ranks if rank.torch), None)
        return Observation(
            reports, self._time_left < 0, blocked, trouble, full_disk=full_disk, torch=torch
        )

    def _died_at(self, rank: RankProcess) -> float | None:
        if rank.reaped is None:
            return None
        seen_dead_by = [
            failure["time"] - 1e-6
            for peer in self.ranks
            for failure in peer.failure_messages
            if rank.rank in failure["dead_peers"]
        ]
        return min([rank.died_at(), *seen_dead_by])

    def _wait(self, is_done: Callable[[], bool], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not is_done() and (left := deadline - time.monotonic()) > 0:
            if self._cancelled.is_set():
                raise Cancelled
            for rank in {key.data for key, _ in self.selector.select(min(left, TICK_SECONDS))}:
                rank.drain()
