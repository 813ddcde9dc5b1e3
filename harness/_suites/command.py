"""One start of a team's pytest command: watch it until it ends or a test hangs."""

import contextlib
import json
import os
import shutil
import signal
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness._agent.suite.exchange import EVENTS, PLUGIN, REQUEST
from harness._jobs.command_setup import prepare_programs, shell_command
from harness._launch.activity import Activity
from harness._launch.running_command import RunningCommand, running
from harness._launch.workspace import Workspace
from harness._suites.events import Events, Process
from harness._suites.rules.hangs import Limits, has_used_up_the_time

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
        argv, env = shell_command(command.text), {"PYTHONHASHSEED": "0", **env}
        shell = owned.enter_context(running(argv, env, command.workspace.directory, protection))
        return _Watch(command, shell, events, activity).until_it_ends(on_tick)


class _Watch:
    def __init__(
        self, command: Command, shell: RunningCommand, events: Events, activity: Activity
    ) -> None:
        self._command, self._shell = command, shell
        self._events, self._activity = events, activity
        self._computed: dict[int, float] = {}  # When each process last used the CPU.

    def until_it_ends(self, on_tick: Callable[[], None]) -> Ending:
        deadline = time.monotonic() + self._command.timeout
        while True:
            self._shell.wait(_TICK_SECONDS, until_it_exits=True)
            self._events.read()
            on_tick()
            is_over = self._shell.status is not None or self._shell.has_lost_its_keeper
            is_late = time.monotonic() > deadline
            hung = None if is_over else self._hung(is_late)
            if is_over or is_late or hung is not None:
                break
        self._shell.wait(0)
        gone = [each for each in self._events.processes if is_over or each.is_gone]
        self._events.read()
        dead, status = [each for each in gone if each.begun], self._shell.status
        self._take_stacks(hung or [])
        has_timed_out = not is_over and hung is None
        return Ending(self._shell.output.text(), status, dead, hung or [], has_timed_out)

    def _hung(self, is_late: bool) -> list[Process] | None:
        """Return the processes that have hung, or None if nothing has."""
        now, command = time.monotonic(), self._command
        alive = [each for each in self._events.processes if not each.is_gone]
        roots = {each.pid: each.pid for each in alive if each.pid}
        if keeper := self._shell.pids.get("keeper"):
            roots[_WHOLE_COMMAND] = keeper
        self._activity.sample(roots, {})
        for root in roots:
            if not self._activity.uses_no_cpu(root):
                self._computed[root] = now

        def has_hung(test: str | None, since: float, *own_roots: int) -> bool:
            computed = max([since, *(self._computed.get(root, now) for root in own_roots)])
            if is_late and has_used_up_the_time(now - since, command.timeout):
                return True
            return command.limits(test).are_passed(now - since, now - computed)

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
