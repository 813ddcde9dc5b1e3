"""One rank as the controller sees it: its descriptors, and what has come through them."""

import contextlib
import os
import selectors
import signal
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from harness._agent.channel import Channel
from harness._launch import stacks
from harness._launch.capture import KEPT_BYTES, Capture
from harness._launch.job import Job
from harness._launch.kept import Keeper, agent_command, channel_pair
from harness._launch.parents import WarmParents
from harness._rules import observation

_BACKGROUND_ERRORS_KEPT = 16
_CLOCK_TICK = 0.01  # The most by which a file's time can lag.


class RankProcess:
    def __init__(self, rank: int, job: Job, folder: Path, selector: selectors.BaseSelector) -> None:
        self.rank = rank
        self.pid: int | None = None
        self.keeper_pid: int | None = None
        self.starting = True  # The interpreter or torch is loading.
        self.has_started = False
        self.ending: dict[str, Any] | None = None  # The rank's message on how the script ended.
        self.reaped: dict[str, Any] | None = None  # The keeper's message on how the process ended.
        self.lingering = False
        self.has_flight_recorder = False
        self.collectives: tuple[observation.Collective, ...] | None = None
        self.script = str(job.script)
        self.torch: str | None = None
        self.position: observation.Position | None = None
        self.blocked_stack: observation.Stack = ()
        self.thread_stack: observation.Stack = ()
        self.failure_messages: list[dict[str, Any]] = []  # Each has a time, and the dead peers.
        self._job = job
        self._helper_thread: int | None = None
        self._owes_a_position = False
        self._resident_at_start = 0
        self._is_cleaned_up = False
        self._selector = selector
        self._crash_file = folder / f"crash-{rank}"
        self._stack_file = folder / f"stack-{rank}"
        self._output = Capture(job.sought_in_output)
        self._stderr = Capture(job.sought_in_output)
        self._last_line: str | None = None
        self._background_errors: list[observation.BackgroundError] = []
        self._owned = contextlib.ExitStack()
        self._keeper: Keeper | None = None
        self._readers: list[Callable[[], None]] = []

    @property
    def is_over(self) -> bool:
        return self.lingering or self.reaped is not None

    @property
    def is_lost(self) -> bool:
        """Tell whether the keeper ended without reporting how the rank ended."""
        return self._keeper is not None and self._keeper.channel.ended and not self.is_over

    @property
    def has_failed(self) -> bool:
        if any(error.fails_the_rank for error in self._background_errors):
            return True
        return self.ending["event"] != "finished" if self.ending else self.reaped is not None

    def start(
        self, python: str, parents: WarmParents | None, env: dict[str, str], cwd: Path
    ) -> None:
        """Start the process, which then waits for `release`."""
        with contextlib.ExitStack() as handed_over:
            self._channel, rank_socket = channel_pair()
            self._owned.enter_context(self._channel.socket)
            handed_over.callback(os.close, rank_socket)
            # Where both have output waiting, stdout is read last, and gives the last line.
            stdout = self._open_pipe(handed_over, self._output)
            stderr = self._open_pipe(handed_over, self._output, self._stderr)
            if parents is None:
                self._keeper = Keeper.spawn(
                    agent_command(python, "rank", rank_socket),
                    env=env,
                    cwd=cwd,
                    stdout=stdout,
                    stderr=stderr,
                    descriptors=[rank_socket],
                )
            else:
                keeper_channel, keeper_socket = channel_pair()
                self._keeper = Keeper(keeper_channel)
                handed_over.callback(os.close, keeper_socket)
                descriptors = [keeper_socket, rank_socket, stdout, stderr]
                parents.fork(self.rank, self._job, descriptors)
        self._request = {"env": env, "cwd": str(cwd)}
        for channel in (self._channel, self._keeper.channel):
            channel.socket.setblocking(False)
            self._listen(channel.socket.fileno(), partial(self._read_messages, channel))

    def release(self, pids: list[int | None], port: int) -> None:
        self._channel.socket.setblocking(True)
        self._channel.send(
            "run",
            **self._request,
            script=str(self._job.script),
            module=self._job.module,
            args=self._job.args,
            pids=pids,
            port=port,
            crash_file=str(self._crash_file),
            stack_file=str(self._stack_file),
        )
        self._channel.socket.setblocking(False)

    def drain(self) -> None:
        """Read what is waiting.

        The keeper's messages are read first and the output last. Once the rank's end is known, all
        earlier output has then been read too, even if this thread was paused between the reads.
        """
        for read in reversed(self._readers):
            read()
        if self.ending and self._last_line is None:
            self._last_line = self._output.last_line()

    def request_stack(self, *, blocked: bool) -> None:
        # Linux offers a signal first to the thread whose id was given. A blocked main thread must
        # not be disturbed, and a running one is read more safely by itself.
        target = self._helper_thread if blocked and self._helper_thread else self.pid
        assert target is not None
        with contextlib.suppress(OSError):
            os.truncate(self._stack_file, 0)
            os.kill(target, signal.SIGURG)

    def stack_dump(self) -> str:
        return _read_dump(self._stack_file)

    def request_collectives(self) -> None:
        self._channel.send("collectives")

    def request_position(self) -> None:
        if self._helper_thread and not self._owes_a_position:
            self._owes_a_position = True
            self._channel.send("position")

    def died_at(self) -> float:
        """Return when the process died. A crash dump's time is more exact than the keeper's."""
        assert self.reaped is not None
        reaped_at: float = self.reaped["time"]
        with contextlib.suppress(OSError):
            if self.reaped["code"] < 0 and (dump := self._crash_file.stat()).st_size:
                return min(reaped_at, dump.st_mtime + _CLOCK_TICK - time.time() + time.monotonic())
        return reaped_at

    def report(self, *, blocked: bool, died_at: float | None) -> observation.Rank:
        ending = self.ending or {"event": None}
        phase: observation.Phase = "exit" if ending["event"] == "finished" else "run"
        crash = _read_dump(self._crash_file)
        peak = ending.get("peak")
        facts = partial(
            observation.Rank,
            self.rank,
            phase=phase,
            background_errors=tuple(self._background_errors),
            output=self._output.text() + crash,
            stderr=self._stderr.text() + crash,
            last_line=self._last_line or self._output.last_line(),
            collectives=self.collectives,
            skip_reason=ending.get("skip_reason"),
            note=ending.get("note"),
            is_cleaned_up=self._is_cleaned_up,
            peak_memory=max(peak - self._resident_at_start, 0) if peak else None,
        )
        if ending["event"] == "raised":
            chain = _chain(ending["chain"])
            return facts(
                "raised", failed_at=ending["time"], status=1, chain=chain, stack=chain[0].stack
            )
        if ending["event"] == "exited":
            stack = stacks.with_source(ending["stack"])
            return facts("exited", failed_at=ending["time"], status=ending["status"], stack=stack)
        if not self.is_over:
            return facts("hung" if blocked else "stopped", stack=self.blocked_stack)
        code = self.reaped["code"] if self.reaped else 0
        if code < 0:
            # A script that enables faulthandler itself sends the dump to stderr.
            stack = stacks.crash_stack(crash or self._stderr.text())
            return facts("signalled", failed_at=died_at, signal=_signal_name(-code), stack=stack)
        if code or phase == "run":
            return facts("exited", failed_at=died_at, status=code)
        return facts("finished")

    def with_stacks(self, report: observation.Rank) -> observation.Rank:
        """Add what was asked of a rank that still ran when its report was made."""
        if report.end not in ("hung", "stopped"):
            return report
        stack, in_thread = self.blocked_stack, self.thread_stack
        return replace(report, stack=stack, thread_stack=in_thread, collectives=self.collectives)

    def start_killing(self) -> None:
        if self._keeper:
            self._keeper.start_killing()

    def close(self) -> None:
        self._readers.clear()  # The readers refer to `self`, and would keep its output in memory.
        with self._owned:
            if self._keeper:
                self._keeper.close()

    def _open_pipe(self, handed_over: contextlib.ExitStack, *captures: Capture) -> int:
        reader, writer = os.pipe()
        self._owned.callback(os.close, reader)
        handed_over.callback(os.close, writer)
        os.set_blocking(reader, False)

        def read() -> bool:
            data = os.read(reader, 1 << 20)
            for capture in captures:
                capture.feed(data)
            return bool(data)

        self._listen(reader, read)
        return writer

    def _listen(self, descriptor: int, read: Callable[[], bool]) -> None:
        """Have `drain` call `read`, until it returns False for the end of its stream."""

        def read_if_ready() -> None:
            with contextlib.suppress(BlockingIOError):
                if descriptor in self._selector.get_map() and not read():
                    self._selector.unregister(descriptor)

        self._selector.register(descriptor, selectors.EVENT_READ, self)
        self._readers.append(read_if_ready)

    def _read_messages(self, channel: Channel) -> bool:
        for message in channel.read():
            self._handle(message)
        return not channel.ended

    def _add_background_error(self, message: dict[str, Any]) -> None:
        phase: observation.Phase = (
            "exit" if self.ending and self.ending["event"] == "finished" else "run"
        )
        source, kept = message["source"], self._background_errors
        # By source, or a flood of harmless errors in destructors could crowd out a thread's.
        if sum(error.source == source for error in kept) < _BACKGROUND_ERRORS_KEPT:
            kept.append(
                observation.BackgroundError(
                    _chain(message["chain"]), phase, source, message["time"]
                )
            )
            self.failure_messages.append(message)

    def _handle(self, message: dict[str, Any]) -> None:
        match message["event"]:
            case "forked":
                self.pid, self.keeper_pid = message["pid"], message["keeper"]
            case "started":
                self.starting, self.has_started = False, True
                self._resident_at_start = message.get("resident", 0)
            case "importing":
                self.starting = True
            case "helper":
                self._helper_thread = message["thread"]
            case "module":
                self.script = message["script"]
            case "torch":
                self.torch = message["version"]
            case "position":
                self.position, self._owes_a_position = stacks.position_from(message), False
            case "recording":
                self.has_flight_recorder = True
            case "collectives":
                self.collectives = tuple(
                    observation.Collective(**entry) for entry in message["collectives"]
                )
            case "background_error":
                self._add_background_error(message)
            case "finished" | "raised" | "exited":
                self.ending = message
                if "time" in message:
                    self.failure_messages.append(message)
            case "cleaned_up":
                self._is_cleaned_up = True
            case "lingering":
                self.lingering = True
            case "reaped":
                self.reaped = message


def _chain(links: list[dict[str, Any]]) -> tuple[observation.Raised, ...]:
    return tuple(map(stacks.raised_from, links))


def _read_dump(path: Path) -> str:
    try:
        with path.open(errors="replace") as file:
            return file.read(8 * KEPT_BYTES)
    except OSError:
        return ""


def _signal_name(number: int) -> str:
    return {int(known): known.name for known in signal.Signals}.get(number, f"SIG{number}")
