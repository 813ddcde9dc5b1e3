"""A team's command while it runs below a keeper: its output, its processes and its status."""

import contextlib
import os
import select
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness._launch.capture import Capture
from harness._launch.kept import Keeper


class RunningCommand:
    def __init__(self, keeper: Keeper, output: int) -> None:
        self._keeper = keeper
        self._sources: list[int | socket.socket] = [output, keeper.channel.socket]
        self.output = Capture()
        self.pids: dict[str, int] = {}  # "pid" of the shell, and "keeper", once they are known.
        self.status: int | None = None

    @property
    def has_lost_its_keeper(self) -> bool:
        return self._keeper.channel.ended

    def wait(self, seconds: float, *, until_it_exits: bool = False) -> None:
        """Take in the output and the status for this long, and what is then waiting."""
        deadline = time.monotonic() + seconds
        while True:
            is_done = until_it_exits and self.status is not None
            left = 0 if is_done else deadline - time.monotonic()
            for source in select.select(self._sources, [], [], max(left, 0))[0]:
                if isinstance(source, int):
                    self.output.feed(data := os.read(source, 1 << 20))
                    has_ended = not data
                else:
                    self._hear_keeper()
                    has_ended = self.has_lost_its_keeper
                if has_ended:
                    self._sources.remove(source)
            if left <= 0:
                return

    def _hear_keeper(self) -> None:
        for message in self._keeper.channel.read():
            if message["event"] == "forked":
                self.pids = {"pid": message["pid"], "keeper": message["keeper"]}
            elif message["event"] == "reaped":
                self.status = message["code"]


@contextlib.contextmanager
def running(
    argv: Sequence[str], env: Mapping[str, str], cwd: Path, protection: Mapping[str, Any] | None
) -> Iterator[RunningCommand]:
    """Start a command, and kill all of its processes on leaving."""
    with contextlib.ExitStack() as owned:
        reader, writer = os.pipe()
        owned.callback(os.close, reader)
        try:
            keeper = Keeper.spawn(
                argv, env=env, cwd=cwd, stdout=writer, stderr=writer, protection=protection
            )
        finally:
            os.close(writer)
        owned.callback(keeper.close)
        yield RunningCommand(keeper, reader)
