"""One run of a team's own command: start it, watch it until it ends or hangs, and leave nothing."""

import contextlib
import json
import os
import select
import shutil
import signal
import socket
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness._agent import linux
from harness._agent.job.exchange import ALIVE, EVENTS, SEND_STACKS, SETTINGS
from harness._jobs.command_setup import prepare
from harness._jobs.events import EventReader
from harness._jobs.rules.runs import End, JobRun, Process
from harness._launch.activity import Activity
from harness._launch.capture import Capture
from harness._launch.kept import Keeper

_TICK_SECONDS = 0.25
_REPLY_SECONDS = 3
# After its ranks are stopped, a parent may wait for their results, or a script go on to evaluate.
_BLOCKED_AFTER_A_STOP, _BUSY_AFTER_A_STOP = 4, 120
_WHOLE_COMMAND = -1


@dataclass(frozen=True)
class Command:
    text: str
    python: str
    directory: Path
    settings: Mapping[str, object]  # For the agent.
    timeout: float
    blocked_limit: float  # Seconds in which every process only waits that are a hang.
    silence_limit: float  # Seconds without a step that are a hang, even if ranks spin.
    only_watches: bool = False  # For `diagnose`: nothing is seeded.


def run_command(command: Command, folder: Path, on_step: Callable[[int], None]) -> JobRun:
    """Run it once, with a new folder of ours that is removed afterwards."""
    with contextlib.ExitStack() as owned:
        owned.callback(shutil.rmtree, folder, ignore_errors=True)
        (folder / EVENTS).mkdir(parents=True)
        (folder / SETTINGS).write_text(json.dumps(command.settings))
        (folder / ALIVE).touch()
        # With pipefail, `| tee log` does not hide a crash.
        bash = shutil.which("bash")
        shell = [bash, "-o", "pipefail"] if bash else ["/bin/sh"]
        activity = Activity(judges_progress=True)
        reader, writer = os.pipe()
        owned.callback(os.close, reader)
        try:
            keeper = Keeper.spawn(
                [*shell, "-c", command.text],
                env=prepare(folder, command.python, seeds_hashes=not command.only_watches),
                cwd=command.directory,
                stdout=writer,
                stderr=writer,
            )
        finally:
            os.close(writer)
        owned.callback(keeper.close)
        watch = _Watch(command, folder, keeper, reader, activity)
        owned.callback(watch.ask_to_end)
        return watch.until_it_ends(on_step)


class _Watch:
    def __init__(
        self, command: Command, folder: Path, keeper: Keeper, output: int, activity: Activity
    ) -> None:
        self._command, self._folder, self._keeper = command, folder, keeper
        self._sources: list[int | socket.socket] = [output, keeper.channel.socket]
        self._output = Capture()
        self._events = EventReader(folder / EVENTS)
        self._activity = activity
        self._pids: dict[str, int] = {}  # Of the shell and of the keeper.
        self._status: int | None = None

    def until_it_ends(self, on_step: Callable[[int], None]) -> JobRun:
        began = progressed = computed = time.monotonic()
        longest_silence = longest_block = 0.0
        end: End | None = None
        counted: list[tuple[int, bool]] = []
        while end is None:
            self._wait(_TICK_SECONDS)
            now = time.monotonic()
            longest_silence = max(longest_silence, now - progressed)
            (self._folder / ALIVE).touch()
            is_over = self._status is not None and not self._local_ranks()
            self._events.read()
            counts = [(each.steps, each.has_ended) for each in self._events.processes]
            if counts != counted:
                progressed, counted = now, counts
                on_step(max(counts)[0])
            computed = computed if self._is_blocked() else now
            if is_over and not self._local_ranks():
                end = "exited"
            elif self._are_all_stopped():
                is_late = now - progressed > _BUSY_AFTER_A_STOP
                end = "lingered" if is_late or now - computed > _BLOCKED_AFTER_A_STOP else None
            elif self._events.processes and (
                now - computed > self._command.blocked_limit
                or now - progressed > self._command.silence_limit
            ):
                end = "hung"
            elif now - began > self._command.timeout or self._keeper.channel.ended:
                end = "timed out"
            else:
                longest_block = max(longest_block, now - computed)
        if end in ("hung", "timed out"):
            self._take_stacks()
        self._wait(0)
        facts = self._output.text(), self._events.processes, time.time()
        return JobRun(end, self._status, *facts, longest_silence, longest_block)

    def ask_to_end(self) -> None:
        """Send SIGTERM before the keeper kills, so that srun and ssh can end their remote parts."""
        if self._status is None and "pid" in self._pids:
            with contextlib.suppress(OSError):
                os.killpg(self._pids["pid"], signal.SIGTERM)
            deadline = time.monotonic() + _REPLY_SECONDS
            while self._has_a_group() and time.monotonic() < deadline:
                self._wait(0.05)

    def _has_a_group(self) -> bool:
        with contextlib.suppress(OSError):
            os.killpg(self._pids["pid"], 0)
            return True
        return False

    def _are_all_stopped(self) -> bool:
        trainers = [each for each in self._events.processes if each.steps]
        is_done = all(each.was_stopped or each.has_ended for each in trainers)
        return is_done and any(each.was_stopped for each in trainers)

    def _local_ranks(self) -> list[Process]:
        ours = (each for each in self._events.processes if each.host == os.uname().nodename)
        # A forked worker or a daemon that the job leaves behind is not waited for.
        trainers = (each for each in ours if self._status is None or each.steps)
        return [each for each in trainers if not linux.is_dying(each.pid)]

    def _is_blocked(self) -> bool:
        """Tell whether nothing computes. Of ranks on other hosts that cannot be told."""
        processes = self._events.processes
        if not processes or any(each.host != os.uname().nodename for each in processes):
            return False
        roots = {each.pid: each.pid for each in self._local_ranks()}
        roots[_WHOLE_COMMAND] = self._pids["keeper"]
        self._activity.sample(roots, {p.pid: p.position for p in processes if p.position})
        for each in processes:
            each.is_stuck = None if linux.is_dying(each.pid) else self._activity.is_stuck(each.pid)
        return all(map(self._activity.is_blocked, roots))

    def _take_stacks(self) -> None:
        (self._folder / SEND_STACKS).touch()
        deadline = time.monotonic() + _REPLY_SECONDS
        while time.monotonic() < deadline and not all(
            each.stack or each.has_ended for each in self._events.processes
        ):
            self._wait(_TICK_SECONDS)
            self._events.read()

    def _wait(self, seconds: float) -> None:
        """Take in the command's output and its status for this long, and what is then waiting."""
        deadline = time.monotonic() + seconds
        while True:
            left = deadline - time.monotonic()
            for source in select.select(self._sources, [], [], max(left, 0))[0]:
                if isinstance(source, int):
                    self._output.feed(data := os.read(source, 1 << 20))
                    has_ended = not data
                else:
                    self._hear_keeper()
                    has_ended = self._keeper.channel.ended
                if has_ended:
                    self._sources.remove(source)
            if left <= 0:
                return

    def _hear_keeper(self) -> None:
        for message in self._keeper.channel.read():
            if message["event"] == "forked":
                self._pids = {"pid": message["pid"], "keeper": message["keeper"]}
            elif message["event"] == "reaped":
                self._status = message["code"]
