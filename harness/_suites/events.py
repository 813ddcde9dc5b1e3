"""Reading what the pytest plugin writes during one start of pytest."""

import json
import linecache
import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from harness._agent import linux
from harness._base.secrets import Secrets
from harness._logs.frames import Frames
from harness._rules.diagnosis import one_line
from harness._rules.observation import Frame, Raised, Stack
from harness._suites.rules.outcomes import Failure, Outcome

_SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Illegal instruction": "SIGILL",
    "Floating point exception": "SIGFPE",
    "Floating-point exception": "SIGFPE",
}
_FATAL = "Fatal Python error: "


class Begun(NamedTuple):
    test: str
    is_collector: bool
    since: float


class Invocation(NamedTuple):
    """How pytest was called."""

    root: str  # Ids are paths from this folder.
    directory: str
    arguments: Sequence[str]
    paths: Sequence[str]  # The arguments that name tests.
    standard_library: str


@dataclass
class Process:
    """One pytest, or one worker of xdist."""

    file: Path
    pid: int = 0  # It stays 0 on another host, and in a container.
    offset: int = 0
    begun: list[Begun] = field(default_factory=list)  # Collectors can be nested.

    @property
    def is_gone(self) -> bool:
        return bool(self.pid) and linux.is_dying(self.pid)


class Events:
    def __init__(
        self, folder: Path, with_own_paths: Callable[[str], str], secrets: Secrets, log: str
    ) -> None:
        self._folder, self._with_own_paths = folder, with_own_paths
        self._secrets, self._log = secrets, log
        self._processes: dict[Path, Process] = {}
        self.outcomes: dict[str, Outcome] = {}
        self.collected: dict[str, None] | None = None
        self.stopped_by: Failure | None = None
        self.invocation: Invocation | None = None
        self.prefixes: set[str] = set()
        self.torch: str | None = None
        self.imported_from: dict[str, None] = {}
        self.longest_setup = self.longest_silence = 0.0  # The silence is outside any test.
        self.last_heard = time.monotonic()

    @property
    def processes(self) -> Iterable[Process]:
        return self._processes.values()

    def cleaned(self, text: str) -> str:
        """Return text without secrets, and with the team's paths in the place of the copy's."""
        return self._secrets.hidden_in(self._with_own_paths(text))

    def read(self) -> None:
        for file in sorted(self._folder.glob("*.jsonl")):
            process = self._processes.setdefault(file, Process(file))
            with file.open("rb") as stream:
                stream.seek(process.offset)
                whole_lines = stream.read().rpartition(b"\n")[0]
            for line in whole_lines.splitlines():
                process.offset += len(line) + 1
                if not any(each.begun for each in self.processes):
                    silence = time.monotonic() - self.last_heard
                    self.longest_silence = max(self.longest_silence, silence)
                self._take(json.loads(self._with_own_paths(line.decode())), process)
                self.last_heard = time.monotonic()

    def last_stack(self, process: Process) -> tuple[str | None, Stack]:
        """Return the signal that a process died of, and where it stood, if it wrote them down."""
        written = process.file.with_suffix(".stack").read_text(errors="replace")
        dump = self._with_own_paths(written.rpartition(_FATAL)[2])
        threads = re.split(r"\n(?=(?:Current t|T)hread 0x)", dump)[1:]
        # The main thread comes last. It stands in for a thread that runs no Python.
        current = [each for each in threads if each.startswith("Current") and 'File "' in each]
        frames = self._frames_in([*current, *threads[-1:], ""][0])
        return _SIGNALS.get(dump.partition("\n")[0]), frames[::-1]

    def _take(self, event: dict[str, Any], process: Process) -> None:
        self.torch = self.torch or event["torch"]
        self.imported_from |= dict.fromkeys(event.get("path", ()))
        match event["event"]:
            case "process":
                process.pid = event["pid"] if event["machine"] == linux.machine_name() else 0
                self.prefixes.add(event["prefix"])
            case "configured" if not self.invocation:
                self.invocation = Invocation(*(event[key] for key in Invocation._fields))
            case "stopped":
                self.stopped_by = self._failure(event["chain"])
            case "collected":
                self.collected = {**(self.collected or {}), **dict.fromkeys(event["tests"])}
            case "begin":
                process.begun.append(Begun(event["test"], event["is_collector"], time.monotonic()))
            case "end" if process.begun:
                self._end(event, process.begun.pop())

    def _end(self, event: dict[str, Any], begun: Begun) -> None:
        failures = {key: self._failure(chain) for key, chain in event["failures"].items()}
        why_not_run = event["why_not_run"] and one_line(self.cleaned(event["why_not_run"]))
        outcome = Outcome(failures, why_not_run, event["seconds"], begun.is_collector)
        # Under torchrun every rank runs each test, which fails if it does on one of them.
        earlier = self.outcomes.get(begun.test)
        if not earlier or (failures and not earlier.failures):
            self.outcomes[begun.test] = outcome
        setup = event["seconds"] if begun.is_collector else event["setup"]
        self.longest_setup = max(self.longest_setup, setup)

    def _failure(self, links: Sequence[dict[str, Any]]) -> Failure:
        chain = tuple(
            Raised(
                tuple(link["types"]),
                self.cleaned(link["message"]),
                tuple(self._frame(*place) for place in link["stack"]),
            )
            for link in links
        )
        first = chain[0]
        summary = f"{first.types[0]}: {one_line(first.message)}".rstrip(": ")
        # The error of a worker or of a spawned rank has that process's traceback in its message.
        is_passed_on = "Traceback (most recent call last)" in first.message
        inner = self._frames_in(first.message) if is_passed_on else ()
        return Failure(summary, (*first.stack, *inner), chain, log=self._log)

    def _frames_in(self, text: str) -> Stack:
        frames = Frames()
        for line in text.splitlines():
            frames.take(line)
        return tuple(self._frame(*frame[:3]) for frame in frames.frames)

    def _frame(self, file: str, line: int, function: str) -> Frame:
        source = self._secrets.values_hidden_in(linecache.getline(file, line).strip())
        return Frame(file, line, function, source)
