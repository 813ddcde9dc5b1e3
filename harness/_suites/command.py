"""One start of a team's pytest command: watch it until it ends or a test hangs."""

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
from typing import NamedTuple

from harness._agent.suite.exchange import EVENTS, PLUGIN, REQUEST
from harness._jobs.command_setup import prepare_programs, shell_command
from harness._launch.activity import Activity
from harness._launch.capture import Capture
from harness._launch.kept import Keeper
from harness._launch.workspace import Workspace
from harness._suites.events import Events, Process
from harness._suites.rules.hangs import Limits

_TICK_SECONDS = 0.25
_SECONDS_TO_DIE = 3
_WHOLE_COMMAND = -1


@dataclass(frozen=True)
class Command:
    text: str
    python: str
    workspace: Workspace
    request: Mapping[str, object]  # For the plugin.
    timeout: float
    limits: Callable[[str | None], Limits]  # Of a test, or of the time in which none is running.


class Ending(NamedTuple):
    output: str
    status: int | None  # None if we ended the command.
    dead: list[Process]  # They died in a test.
    hung: list[Process]
    has_timed_out: bool


def run_pytest(
    command: Command, folder: Path, events: Events, on_tick: Callable[[], None]
) -> Ending:
    """Run the command once, in a folder of ours, and fill in its events."""
    (folder / EVENTS).mkdir()
    protection = command.workspace.protection
    (folder / REQUEST).write_text(json.dumps({**command.request, "protection": protection}))
    env = prepare_programs(folder, command.python)
    env["PYTEST_PLUGINS"] = ",".join(filter(None, [PLUGIN, env.get("PYTEST_PLUGINS")]))
    activity = Activity(judges_progress=False)
    with contextlib.ExitStack() as owned:
        owned.callback(shutil.rmtree, folder / "site", ignore_errors=True)
        reader, writer = os.pipe()
        owned.callback(os.close, reader)
        try:
            keeper = Keeper.spawn(
                shell_command(command.text),
                env={"PYTHONHASHSEED": "0", **env},
                cwd=command.workspace.directory,
                stdout=writer,
                stderr=writer,
                protection=protection,
            )
        finally:
            os.close(writer)
        owned.callback(keeper.close)
        return _Watch(command, keeper, reader, events, activity).until_it_ends(on_tick)


class _Watch:
    def __init__(
        self, command: Command, keeper: Keeper, output: int, events: Events, activity: Activity
    ) -> None:
        self._command, self._keeper = command, keeper
        self._events, self._activity = events, activity
        self._sources: list[int | socket.socket] = [output, keeper.channel.socket]
        self._output = Capture()
        self._keeper_pid: int | None = None
        self._status: int | None = None
        self._computed: dict[int, float] = {}  # When each process last used the CPU.

    def until_it_ends(self, on_tick: Callable[[], None]) -> Ending:
        deadline = time.monotonic() + self._command.timeout
        while True:
            self._wait(_TICK_SECONDS)
            self._events.read()
            on_tick()
            is_over = self._status is not None or self._keeper.channel.ended
            is_late = time.monotonic() > deadline
            hung = None if is_over else self._hung(is_late)
            if is_over or is_late or hung is not None:
                break
        self._wait(0)
        gone = [each for each in self._events.processes if is_over or each.is_gone]
        self._events.read()
        dead, status = [each for each in gone if each.begun], self._status
        self._take_stacks(hung or [])
        has_timed_out = not is_over and hung is None
        return Ending(self._output.text(), status, dead, hung or [], has_timed_out)

    def _hung(self, is_late: bool) -> list[Process] | None:
        """Return the processes that have hung, or None if nothing has."""
        now, command = time.monotonic(), self._command
        alive = [each for each in self._events.processes if not each.is_gone]
        roots = {each.pid: each.pid for each in alive if each.pid}
        if self._keeper_pid:
            roots[_WHOLE_COMMAND] = self._keeper_pid
        self._activity.sample(roots, {})
        for root in roots:
            if not self._activity.uses_no_cpu(root):
                self._computed[root] = now

        def has_hung(test: str | None, since: float, *own_roots: int) -> bool:
            computed = max([since, *(self._computed.get(root, now) for root in own_roots)])
            has_used_up_the_time = is_late and now - since > command.timeout / 2
            is_over_limit = command.limits(test).are_passed(now - since, now - computed)
            return has_used_up_the_time or is_over_limit

        if testing := [each for each in alive if each.begun]:
            hung = (p for p in testing if has_hung(p.begun[-1].test, p.begun[-1].since, p.pid))
            return list(hung) or None
        # A launcher such as srun may wait for any time before pytest starts.
        waiting = {*roots, *(each.pid for each in alive)}
        is_hung = self._events.prefixes and has_hung(None, self._events.last_heard, *waiting)
        return alive if is_hung else None

    def _take_stacks(self, hung: list[Process]) -> None:
        """Abort the processes, so that faulthandler writes down where each of them stands."""
        local = [each for each in hung if each.pid]
        for each in local:
            with contextlib.suppress(OSError):
                os.kill(each.pid, signal.SIGABRT)
        deadline = time.monotonic() + _SECONDS_TO_DIE
        while not all(each.is_gone for each in local) and time.monotonic() < deadline:
            time.sleep(0.02)

    def _wait(self, seconds: float) -> None:
        """Take in the command's output for this long, or until the command ends."""
        deadline = time.monotonic() + seconds
        while True:
            left = deadline - time.monotonic() if self._status is None else 0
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
                self._keeper_pid = message["keeper"]
            elif message["event"] == "reaped":
                self._status = message["code"]
