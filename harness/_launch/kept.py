"""Starting processes below a keeper, which kills them all when the controller ends."""

import contextlib
import os
import selectors
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from harness._agent.channel import Channel
from harness._base.errors import Cancelled
from harness._launch.capture import Capture

AGENT = Path(__file__).resolve().parent.parent / "_agent" / "__main__.py"
TICK_SECONDS = 0.05
_KILL_SECONDS = 10


def agent_command(python: str, role: str, descriptor: int) -> list[str]:
    return [python, str(AGENT), role, str(descriptor)]


def channel_pair() -> tuple[Channel, int]:
    """Return our end of a channel, and the other end's descriptor for the caller to close."""
    ours, theirs = socket.socketpair()
    return Channel(ours.detach()), theirs.detach()


class Keeper:
    def __init__(self, channel: Channel, process: subprocess.Popen[bytes] | None = None) -> None:
        self.channel = channel
        self._process = process  # None for the keeper of a warm rank, which is not our child.

    @classmethod
    def spawn(
        cls,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        cwd: Path,
        stdout: int,
        stderr: int,
        descriptors: Sequence[int] = (),
        protection: Mapping[str, Any] | None = None,
    ) -> "Keeper":
        """Start a command below a new keeper. The caller still owns the descriptors."""
        channel, theirs = channel_pair()
        try:
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", str(AGENT), "keeper", str(theirs)],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[theirs, *descriptors],
                start_new_session=True,  # Ctrl-C is the controller's to handle.
            )
        except OSError:
            channel.socket.close()
            raise
        finally:
            os.close(theirs)
        command = {"argv": argv, "env": dict(env), "cwd": str(cwd), "protection": protection}
        channel.send("run", **command, descriptors=descriptors)
        return cls(channel, process)

    def start_killing(self) -> None:
        """Tell the keeper to kill every process below it, and return at once."""
        with contextlib.suppress(OSError):
            self.channel.socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """Kill every process below the keeper, and wait until they are gone."""
        self.start_killing()
        with self.channel.socket:
            self.channel.socket.settimeout(_KILL_SECONDS)
            while not self.channel.ended:
                self.channel.read()
        if self._process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_KILL_SECONDS)


class Completed(NamedTuple):
    code: int | None  # None if the command ran out of time.
    output: str
    reply: dict[str, Any] | None


def run_kept(
    argv: Sequence[str],
    *,
    env: Mapping[str, str],
    cancelled: threading.Event,
    timeout: float,
    request: Mapping[str, Any] | None = None,
) -> Completed:
    """Run a command to its end. A `request` is sent on a channel, named by a last argument."""
    with contextlib.ExitStack() as owned, contextlib.ExitStack() as handed_over:
        reader, writer = os.pipe()
        owned.callback(os.close, reader)
        handed_over.callback(os.close, writer)
        channel, theirs = channel_pair()
        owned.enter_context(channel.socket)
        handed_over.callback(os.close, theirs)
        keeper = Keeper.spawn(
            argv if request is None else [*argv, str(theirs)],
            env=env,
            cwd=Path.cwd(),
            stdout=writer,
            stderr=writer,
            descriptors=[theirs],
        )
        owned.callback(keeper.close)
        handed_over.close()
        channel.send("request", **request or {})

        selector = owned.enter_context(selectors.DefaultSelector())
        selector.register(reader, selectors.EVENT_READ)
        for source in (channel, keeper.channel):
            selector.register(source.socket, selectors.EVENT_READ, source)
        output, code, reply = Capture(), None, None
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            if cancelled.is_set():
                raise Cancelled
            over = code is not None or keeper.channel.ended
            ready = selector.select(0 if over else TICK_SECONDS)
            if over and not ready:
                break
            for key, _ in ready:
                if key.data is None:
                    output.feed(data := os.read(reader, 1 << 16))
                    ended = not data
                else:
                    for message in key.data.read():
                        if message["event"] == "reaped":
                            code = message["code"]
                        elif key.data is channel:
                            reply = message
                    ended = key.data.ended
                if ended:
                    selector.unregister(key.fileobj)
        return Completed(code, output.text(), reply)
