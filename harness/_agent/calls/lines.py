"""Which lines of the team's own code run."""

from __future__ import annotations

import dis
import sys
from collections import Counter
from typing import Any

from .recording import Recording, is_teams

_PATIENCE = 50_000  # A function that runs this many lines without a new one is left alone.
_TESTS_OF_ONE_LINE = 10


class Lines:
    """Reports each line once, or once in each of the first tests that run it.

    The setting `lines` has the wanted ones by file, or is None for all.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._wanted = recording.settings["lines"]
        self._functions: dict[int, _Function | None] = {}  # By the id of their code.
        self._kept: list[Any] = []  # So that no id is used again.
        self._reached: list[_Function] = []  # In this test.
        self._tests: Counter[tuple[str, int]] = Counter()

    def start(self) -> None:
        """Begin, unless a debugger or a coverage tool is tracing."""
        if self._wanted != {} and sys.gettrace() is None:
            sys.settrace(self._enter)
            frame: Any = sys._getframe(1)
            while frame:  # The script that is importing torch has been entered already.
                frame.f_trace = self._enter(frame, "call", None)
                frame = frame.f_back

    def begin_test(self) -> None:
        for each in self._reached:
            lines = (n for n in each.lines if self._tests[each.file, n] < _TESTS_OF_ONE_LINE)
            each.unseen = set(lines)
        self._reached.clear()

    def note(self, function: _Function, line: int) -> None:
        self._reached.append(function)
        self._tests[function.file, line] += 1
        self._recording.send("ran", site=(function.file, line))

    def _enter(self, frame: Any, event: str, _: Any) -> Any:
        try:
            function = self._functions[id(frame.f_code)]
        except KeyError:
            function = self._functions[id(frame.f_code)] = self._function_of(frame.f_code)
        return function.hear if function and function.unseen else None

    def _function_of(self, code: Any) -> _Function | None:
        self._kept.append(code)
        if not is_teams(code.co_filename):
            return None
        file = self._recording.own_path(code.co_filename)
        lines = {line for _, line in dis.findlinestarts(code) if line}
        if self._wanted is not None:
            lines.intersection_update(self._wanted.get(file, ()))
        return _Function(self, file, lines)


class _Function:
    def __init__(self, owner: Lines, file: str, lines: set[int]) -> None:
        self._owner, self._patience = owner, _PATIENCE
        self.file, self.lines, self.unseen = file, lines, set(lines)

    def hear(self, frame: Any, event: str, _: Any) -> Any:
        self._patience -= 1
        if frame.f_lineno in self.unseen and event == "line":
            self.unseen.discard(frame.f_lineno)
            self._patience = _PATIENCE
            self._owner.note(self, frame.f_lineno)
        elif self._patience < 0 and frame.f_code.co_name != "<module>":
            frame.f_trace_lines = False
        return self.hear
