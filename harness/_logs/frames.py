"""Stack frames, as Python, faulthandler, py-spy, rich and IPython print them."""

import re
from collections import Counter

from harness._rules.observation import Frame, Stack

_MAX_FRAMES = 2_000
_PYTHON = re.compile(r'File "([^"]{1,500})", line (\d{1,9})(?:,? in ?(<[\w ]{1,30}>|[\w.]*))?')
_OTHERS = [
    # The harness's own logs.
    re.compile(r"(?P<file>\S{1,500}):(?P<line>\d{1,9}) in (?P<function>\S+):(?P<source>.*)"),
    re.compile(r" *(?P<function>[\w<>]+) \((?P<file>\S{1,500}\.py):(?P<line>\d{1,9})\)$"),
    re.compile(r"File (?P<file>[~/]\S{1,500}):(?P<line>\d{1,9}), in (?P<function>[\w.<>]+)"),
]
_CARETS = re.compile(r"\s*+(?:[~^]++|\.\.\.<\d+ lines>\.\.\.|\[Previous line repeated.*)$")
_RICH_PLACE = re.compile(r"(.+):(\d{1,9})in(\S+)")  # Matched after the spaces are taken out.
_RICH_SOURCE = re.compile(r"\s*+([\u2771>])?\s*+\d++(?: |$)")
BOX_EDGES = "\u2502\u256d\u2570\u250c\u2514"


class Frames:
    """Collects the frames of a traceback, or of several that are interleaved."""

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self.awaits_source = False
        self._wrapped = ""

    def take(self, text: str) -> bool:
        """Add a line's frames, and tell whether the line is part of a stack."""
        if 'File "' in text:
            found = [Frame(f, int(n), name, "") for f, n, name in _PYTHON.findall(text)]
        elif ".py:" in text and (
            other := next(filter(None, (p.match(text) for p in _OTHERS)), None)
        ):
            source = other.groupdict().get("source", "").strip()
            found = [Frame(other["file"], int(other["line"]), other["function"], source)]
        else:
            return bool(_CARETS.match(text))
        self._add(found)
        return bool(found)

    def take_source(self, text: str) -> None:
        if self.awaits_source:
            self.frames[-1] = self.frames[-1]._replace(source=text.strip()[:500])
        self.awaits_source = False

    def take_boxed(self, text: str) -> None:
        """Read a line of rich's box, which wraps long paths."""
        inside = text.strip(BOX_EDGES + " ")
        if numbered := _RICH_SOURCE.match(inside):
            if numbered[1]:
                self.take_source(inside[numbered.end() :].strip(BOX_EDGES + " "))
            self._wrapped = ""
        elif not inside:
            self._wrapped = ""
        else:
            self._wrapped = (self._wrapped + inside.replace(" ", ""))[-600:]
            if "in" in self._wrapped and (place := _RICH_PLACE.match(self._wrapped)):
                self._add([Frame(place[1], int(place[2]), place[3], "")])
                self._wrapped = ""

    def stack_of(self, writers: int) -> tuple[Stack, bool]:
        """Return the stack, and whether the writers' frames differed."""
        if writers < 2:
            return tuple(self.frames), False
        counts = Counter(frame[:3] for frame in self.frames)
        sources = {frame[:3]: frame.source for frame in reversed(self.frames) if frame.source}
        stack = tuple(Frame(*place, sources.get(place, "")) for place in counts)
        return stack, any(count % writers for count in counts.values())

    def _add(self, found: list[Frame]) -> None:
        if found:
            self.frames[_MAX_FRAMES:] = []
            self.frames += found
            self.awaits_source = True
