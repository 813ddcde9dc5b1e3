"""One run of a team's own command: start it, watch it until it ends or hangs, and leave nothing."""

import contextlib
import json
import os
import re
import shutil
import signal
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness._agent import linux
from harness._agent.job.exchange import (
    AGREED,
    CLAIMS,
    END,
    EVENTS,
    GO_ON,
    REQUEST,
    SEND_POSITIONS,
    SEND_STACKS,
    SETTINGS,
)
from harness._base.secrets import Secrets
from harness._jobs.command_setup import prepare, shell_command
from harness._jobs.events import EventReader
from harness._jobs.rules.runs import End, JobRun, Process
from harness._launch.activity import Activity
from harness._launch.running_command import RunningCommand, running
from harness._launch.workspace import Workspace

_TICK_SECONDS = 0.25
_REPLY_SECONDS = 3
_BLOCKED_AFTER_A_STOP, _BUSY_AFTER_A_STOP = 20, 600  # For a stopped rank's last save.
_SECONDS_TO_CATCH_UP = 30  # For a rank that has not begun when the others are stopped.
_QUIET_SECONDS = 2  # Ranks that step more often than this are not asked where they stand.
_PACED_FROM_STEP = 3  # The steps before it may compile.
_COMPILES = re.compile(
    r"/torch/_dynamo/convert_frame|/triton/compiler/|/torch/utils/cpp_extension"
    r"|/torch/_inductor/(?!.* (__call__|run|_run_from_cache)$)"  # Those run what was compiled.
)
_WHOLE_COMMAND = -1


@dataclass(frozen=True)
class Command:
    text: str
    python: str
    directory: Path
    settings: Mapping[str, object]  # For the agent.
    timeout: float
    blocked_limit: float  # Seconds in which every process only waits that are a hang.
    silence_limit: float  # Seconds between two steps that are a hang, even if ranks spin.
    only_watches: bool = False  # For `diagnose`: nothing is seeded.
    workspace: Workspace | None = None  # Without one, the command may write anywhere.


def run_command(command: Command, folder: Path, on_step: Callable[[int], None]) -> JobRun:
    """Run it once, with a new folder of ours that is removed afterwards."""
    with contextlib.ExitStack() as owned:
        owned.callback(shutil.rmtree, folder, ignore_errors=True)
        (folder / EVENTS).mkdir(parents=True)
        (folder / CLAIMS).mkdir()
        (folder / AGREED).touch()
        (folder / REQUEST).write_text(GO_ON)
        protection = command.workspace.protection if command.workspace else None
        ours = {"protection": protection, "machine": linux.machine_name()}
        (folder / SETTINGS).write_text(json.dumps({**command.settings, **ours}))
        activity = Activity(judges_progress=True)
        env = prepare(folder, command.python, seeds_hashes=not command.only_watches)
        # Entered first, so that the other hosts are ended after this one's processes.
        afterwards = owned.enter_context(contextlib.ExitStack())
        argv = shell_command(command.text)
        shell = owned.enter_context(running(argv, env, command.directory, protection))
        watch = _Watch(command, folder, shell, activity)
        afterwards.callback(watch.end_other_hosts)
        owned.callback(watch.ask_to_end)
        return watch.until_it_ends(on_step)


class _Watch:
    def __init__(
        self, command: Command, folder: Path, shell: RunningCommand, activity: Activity
    ) -> None:
        self._command, self._folder, self._shell = command, folder, shell
        self._secrets = Secrets(os.environ, command.text)
        self._events = EventReader(folder / EVENTS, self._cleaned)
        self._machine = linux.machine_name()
        self._activity = activity

    def until_it_ends(self, on_step: Callable[[int], None]) -> JobRun:
        began = progressed = paced = computed = time.monotonic()
        longest_silence = longest_block = 0.0
        end: End | None = None
        counted: list[tuple[int, bool, bool]] = []
        while end is None:
            self._ask(SEND_POSITIONS if time.monotonic() - progressed > _QUIET_SECONDS else GO_ON)
            self._shell.wait(_TICK_SECONDS)
            now = time.monotonic()
            longest_silence = max(longest_silence, now - paced)
            is_over = self._shell.status is not None and not self._local_ranks()
            self._events.read()
            counts = [(p.steps, p.was_stopped, p.has_ended) for p in self._events.processes]
            if counts != counted:
                progressed = paced = computed = now
                on_step(max(counted := counts)[0])
            paced = paced if self._is_between_steps() else now
            computed = computed if self._is_blocked() else now
            if is_over and not self._local_ranks():
                end = "exited"
            elif self._are_all_stopped():
                end = self._end_after_a_stop(now - computed, now - progressed)
            elif self._events.processes and (
                now - computed > self._command.blocked_limit
                or now - paced > self._command.silence_limit
            ):
                end = "hung"
            elif now - began > self._command.timeout or self._shell.has_lost_its_keeper:
                end = "timed out"
            else:
                longest_block = max(longest_block, now - computed)
        if end in ("hung", "timed out"):
            self._take_stacks()
        self._shell.wait(0)
        output = self._secrets.hidden_in(self._cleaned(self._shell.output.text()))
        facts = output, self._events.processes, time.time()
        return JobRun(end, self._shell.status, *facts, longest_silence, longest_block)

    def ask_to_end(self) -> None:
        """Send SIGTERM before the keeper kills, so that srun and ssh can end their remote parts."""
        if self._shell.status is None and "pid" in self._shell.pids:
            with contextlib.suppress(OSError):
                os.killpg(self._shell.pids["pid"], signal.SIGTERM)
            deadline = time.monotonic() + _REPLY_SECONDS
            while self._has_a_group() and time.monotonic() < deadline:
                self._shell.wait(0.05)

    def end_other_hosts(self) -> None:
        """Have the ranks that the keeper cannot reach kill themselves, before the next run."""
        if any(each.host != self._machine for each in self._events.processes):
            self._ask(END)
            time.sleep(1)

    def _cleaned(self, text: str) -> str:
        workspace = self._command.workspace
        return self._secrets.values_hidden_in(
            workspace.as_the_team_knows(text) if workspace else text
        )

    def _ask(self, request: str) -> None:
        with contextlib.suppress(OSError), open(self._folder / REQUEST, "r+") as file:
            file.write(f"{request} {time.monotonic()}".ljust(50))  # In place, so it is never empty.
            os.utime(self._folder / EVENTS)  # NFS then lists the folder anew.

    def _is_between_steps(self) -> bool:
        """Tell whether another step is to be expected soon. A cold compiler can take any time."""
        running = [each for each in self._events.processes if not each.has_ended]
        stacks = (each.position.stacks.get(each.pid, ()) for each in running if each.position)
        is_compiling = any(_COMPILES.search(f"{f.file} {f.function}") for s in stacks for f in s)
        return not is_compiling and any(each.steps >= _PACED_FROM_STEP for each in running)

    def _end_after_a_stop(self, blocked_seconds: float, seconds: float) -> End | None:
        if all(each.is_held for each in self._events.processes if each.was_stopped):
            is_awaited = seconds < _SECONDS_TO_CATCH_UP and self._has_a_late_rank()
            return None if is_awaited else "stopped"
        is_late = seconds > _BUSY_AFTER_A_STOP or blocked_seconds > _BLOCKED_AFTER_A_STOP
        return "lingered" if is_late else None

    def _has_a_late_rank(self) -> bool:
        """Tell whether a rank has yet to begin. Ranks that exchange nothing wait for no other."""
        processes = self._events.processes
        begun = {each.rank for each in processes if each.programs}
        others = (each for each in processes if each.rank not in begun and not each.has_ended)
        return any(each.host != self._machine or not linux.is_dying(each.pid) for each in others)

    def _has_a_group(self) -> bool:
        with contextlib.suppress(OSError):
            os.killpg(self._shell.pids["pid"], 0)
            return True
        return False

    def _are_all_stopped(self) -> bool:
        processes = self._events.processes
        programs = {name for each in processes for name in each.lengths}
        going_on = (each for each in processes if not (each.was_stopped or each.has_ended))
        return bool(programs) and not any(programs & each.programs for each in going_on)

    def _local_ranks(self) -> list[Process]:
        ours = (each for each in self._events.processes if each.host == self._machine)
        # A forked worker or a daemon that the job leaves behind is not waited for.
        trainers = (each for each in ours if self._shell.status is None or each.steps)
        return [each for each in trainers if not linux.is_dying(each.pid)]

    def _is_blocked(self) -> bool:
        """Tell whether nothing computes. Of ranks on other hosts that cannot be told."""
        processes = self._events.processes
        if not processes or any(each.host != self._machine for each in processes):
            return False
        roots = {each.pid: each.pid for each in self._local_ranks()}
        roots[_WHOLE_COMMAND] = self._shell.pids["keeper"]
        self._activity.sample(roots, {p.pid: p.position for p in processes if p.position})
        for each in processes:
            each.is_stuck = None if linux.is_dying(each.pid) else self._activity.is_stuck(each.pid)
        return all(map(self._activity.is_blocked, roots))

    def _take_stacks(self) -> None:
        self._ask(SEND_STACKS)
        deadline = time.monotonic() + _REPLY_SECONDS
        while time.monotonic() < deadline and not all(
            each.stack or each.has_ended for each in self._events.processes
        ):
            self._shell.wait(_TICK_SECONDS)
            self._events.read()
