"""Python stacks, from faulthandler's dumps and from the agent's frames."""

import linecache
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness._launch.kept import AGENT
from harness._rules.observation import Frame, Position, Raised, Stack

_THREAD = re.compile(r"^(Current thread|Thread|Stack) .*most recent call first\):$", re.MULTILINE)
_FRAME = re.compile(r'^  File "(.*)", line (\d+|\?+) in (.*)$', re.MULTILINE)
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8})")


def with_source(frames: Iterable[Sequence[Any]]) -> Stack:
    stack = []
    for file, line, function in frames:
        if os.path.dirname(file) != str(AGENT.parent) and "/_repro_agent/" not in file:
            linecache.checkcache(file)
            source = linecache.getline(file, line).strip()[:500]
            stack.append(Frame(file.encode(errors="replace").decode(), line, function, source))
    return tuple(stack)


def position_from(message: Mapping[str, Any]) -> Position:
    stacks = {int(thread): with_source(frames) for thread, frames in message["stacks"].items()}
    return Position(stacks, message["counters"], message["pending"], message["our_thread"])


def raised_from(link: Mapping[str, Any]) -> Raised:
    stack = with_source(link["stack"])
    return Raised(tuple(link["types"]), link["message"], stack, tuple(link["barrier_ranks"]))


def main_thread_stack(dump: str) -> Stack:
    """Return the main thread's stack, which faulthandler lists last."""
    threads = _threads(dump)
    return threads[-1][1] if threads else ()


def other_thread_stack(dump: str, script: str) -> Stack:
    """Return the stack of a thread, not the main one, that is running the script's own code."""
    others = (stack for _, stack in _threads(dump)[:-1])
    return next((stack for stack in others if any(f.file == script for f in stack)), ())


def crash_stack(dump: str) -> Stack:
    """Return the stack of the thread that crashed or, if that has none, of the main thread."""
    threads = _threads(dump.rpartition("Fatal Python error:")[2])
    crashed = [stack for title, stack in threads if title != "Thread" and stack]
    return crashed[0] if crashed else threads[-1][1] if threads else ()


def _threads(dump: str) -> list[tuple[str, Stack]]:
    _, *pieces = _THREAD.split(dump)
    return [(title, _stack(body)) for title, body in zip(pieces[::2], pieces[1::2], strict=True)]


def _stack(body: str) -> Stack:
    return with_source(
        (_unescape(file), int(line) if line.isdigit() else 0, _unescape(function))
        for file, line, function in reversed(_FRAME.findall(body))
    )


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1][1:], 16) % 0x110000), text)
