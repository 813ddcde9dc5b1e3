"""Every call that only Linux has."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import socket
import struct
import time
from typing import Iterator, NamedTuple

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_PF_EXITING = 0x4
_TIMER_ABSTIME = 1
_CLOCK_NANOSLEEP = {"x86_64": "230", "aarch64": "115"}
_libc = ctypes.CDLL(None)


class Stat(NamedTuple):
    state: str
    parent: int
    exiting: bool
    reaped_seconds: float


class Thread(NamedTuple):
    name: str
    state: str
    cpu_seconds: float
    turns: int  # How often the thread has been given a core.


def adopt_orphans() -> None:
    _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)


def flush_c_streams() -> None:
    _libc.fflush(None)


def memory_bytes() -> tuple[int, int]:
    """Return what this process holds now, and its peak since its fork or exec."""
    with open("/proc/self/status", "rb") as file:
        fields = dict(line.split(b":", 1) for line in file)
    now, peak = (int(fields.get(key, b"0").split()[0]) << 10 for key in (b"VmRSS", b"VmHWM"))
    return now, peak


def machine_name() -> str:
    """Return a name that is the same exactly where process ids are.

    A container can have the name of its host, and ids of its own.
    """
    with open("/proc/sys/kernel/random/boot_id") as file:
        return f"{os.uname().nodename}.{file.read(8)}.{os.stat('/proc/self/ns/pid').st_ino}"


def process_ids() -> set[int]:
    return {int(name) for name in os.listdir("/proc") if name.isdigit()}


def stat(pid: int, thread: str | None = None) -> Stat | None:
    """Return None for a process or thread that is gone."""
    path = f"/proc/{pid}/stat" if thread is None else f"/proc/{pid}/task/{thread}/stat"
    try:
        with open(path, "rb", buffering=0) as file:
            fields = file.read().rpartition(b")")[2].split()
    except OSError:
        return None
    if not fields:
        return None
    reaped = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    return Stat(fields[0].decode(), int(fields[1]), bool(int(fields[6]) & _PF_EXITING), reaped)


def is_dying(pid: int) -> bool:
    """Tell whether a process is exiting. That shows before its peers can notice."""
    found = stat(pid)
    return found is None or found.exiting


def cpu_seconds(pid: int) -> float:
    """Return the CPU time of a process and its reaped children, or 0 once it is gone."""
    found = stat(pid)
    try:
        # clock_getcpuclockid(3): /proc counts in ticks, too coarse to tell 1% from 5%.
        own = time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return 0.0
    return own + (found.reaped_seconds if found else 0.0)


def runnable_threads(pid: int) -> list[str]:
    """List the threads that are running, waiting for a core or waiting for the disk."""
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    states = ((thread, stat(pid, thread)) for thread in threads)
    return [thread for thread, found in states if found and found.state in "RD"]


def threads(pid: int) -> dict[int, Thread]:
    """Return a process's threads by their ids, or none once it is gone."""
    found = {}
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError, ValueError, IndexError):  # The thread has ended.
                with open(f"/proc/{pid}/task/{thread}/stat", errors="replace") as file:
                    name, _, rest = file.read().partition("(")[2].rpartition(")")
                with open(f"/proc/{pid}/task/{thread}/schedstat") as file:
                    nanoseconds, _, turns = map(int, file.read().split())
                found[int(thread)] = Thread(name, rest.split()[0], nanoseconds / 1e9, turns)
    return found


def wake_time(pid: int) -> float | None:
    """Return when the main thread's `time.sleep` ends, on the monotonic clock, if known."""
    with contextlib.suppress(OSError):
        with open(f"/proc/{pid}/syscall") as file:
            number, *arguments = file.read().split()
        if number == _CLOCK_NANOSLEEP.get(os.uname().machine):
            clock, flags, address = (int(word, 16) for word in arguments[:3])
            if (clock, flags) == (time.CLOCK_MONOTONIC, _TIMER_ABSTIME):
                with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
                    seconds, nanoseconds = struct.unpack(
                        "qq", os.pread(memory.fileno(), 16, address)
                    )
                return float(seconds + nanoseconds / 1e9)
    return None


def listeners() -> dict[int, int]:
    """Return the port of each TCP socket on which this process listens, by its descriptor."""
    ports = {}
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with contextlib.suppress(OSError), _borrowed(descriptor) as found:
            is_tcp = found.family in (socket.AF_INET, socket.AF_INET6)
            if is_tcp and found.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                ports[descriptor] = found.getsockname()[1]
    return ports


def tie_to_loopback(descriptor: int) -> None:
    """Make a listener accept connections only from loopback. That takes Linux 5.7, or root."""
    with contextlib.suppress(OSError), _borrowed(descriptor) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")


@contextlib.contextmanager
def _borrowed(descriptor: int) -> Iterator[socket.socket]:
    found = socket.socket(fileno=descriptor)
    try:
        yield found
    finally:
        found.detach()
