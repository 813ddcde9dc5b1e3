"""The parent of one process, which sees to it that nothing below it outlives the controller.

As a subreaper it inherits every orphan, even one that called `setsid`. It kills them all when
its socket closes, which the kernel does for a controller that was killed.
"""

from __future__ import annotations

import contextlib
import os
import resource
import select
import signal
import sys
import time
from typing import NoReturn

from . import linux
from .channel import Channel
from .protection import protect_or_exit


def main(descriptor: int) -> NoReturn:
    """Keep the command that the controller sends."""
    channel = Channel(descriptor)
    command = channel.receive()
    if command is None:
        sys.exit()
    fork_below_keeper(channel, child_descriptors=command["descriptors"])
    try:
        os.chdir(command["cwd"])
        if protection := command["protection"]:
            protect_or_exit(protection)
            command["env"].update(protection["variables"])
        os.execve(command["argv"][0], command["argv"], command["env"])
    except OSError as error:
        print(f"{command['argv'][0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(127)


def fork_below_keeper(channel: Channel, child_descriptors: list[int]) -> None:
    """Fork, and return only in the child. The calling process stays behind as its keeper."""
    linux.adopt_orphans()
    child = os.fork()
    if child == 0:
        channel.socket.close()
        # Its own session, as under torchrun, so that a signal to its group spares the keeper.
        os.setsid()
        linux.die_with_parent()
        # Dumping the core of a process that holds torch takes seconds and gigabytes.
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
        return
    try:
        for descriptor in child_descriptors:
            os.close(descriptor)
        channel.send("forked", pid=child, keeper=os.getpid())
        _watch(channel, child)
    finally:
        try:
            _kill_descendants()
            channel.socket.close()
        finally:
            os._exit(0)


def _watch(channel: Channel, child: int) -> None:
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    poller = select.poll()
    poller.register(woken, select.POLLIN)
    poller.register(channel.socket, select.POLLIN)
    while True:
        for pid, status in _reap():
            if pid == child:
                code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
                channel.send("reaped", code=code, time=time.monotonic())
        if [ready for ready, _ in poller.poll()] != [woken]:
            return
        if set(os.read(woken, 4096)) != {signal.SIGCHLD}:
            return


def _reap() -> list[tuple[int, int]]:
    reaped = []
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            reaped.append(ended)
    return reaped


def _kill_descendants() -> None:
    """Kill children until there are none: each death hands us the next generation."""
    keeper = os.getpid()
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            children = [
                pid
                for pid in linux.process_ids()
                if (found := linux.stat(pid)) and found.parent == keeper
            ]
            for pid in children:
                with contextlib.suppress(PermissionError):
                    os.kill(pid, signal.SIGKILL)
            for pid in children:
                os.waitpid(pid, 0)
