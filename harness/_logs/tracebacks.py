"""Exceptions and stack dumps in the lines of one origin, which several ranks may share."""

import re
from collections.abc import Callable
from dataclasses import replace

from harness._logs.events import Event, role_of
from harness._logs.frames import BOX_EDGES, Frames
from harness._logs.prefixes import MAX_LINE, TRACEBACK, Origin
from harness._rules.observation import Raised

PROGRESS = re.compile(r"(?i)\b(?:step|iter|iteration|epoch|loss)\b['\"]?[ :=\[]{1,4}\d")
_MAX_MESSAGE_LINES = 12
_MAX_LATER_LINE = 2_000  # A long list of keys must leave room for the lines after it.
_MAX_CHAIN = 16
_MAX_OTHER_LINES = 30  # With more between two frames, the traceback counts as cut off.
_MODULE = r"(?:[a-z_]\w{0,60}\.){0,12}"
_CLASS = r"(?:[A-Z]\w{0,60}?)?(?:Error|Exception|Interrupt)"
_USUAL = re.compile(rf"{_MODULE}({_CLASS})")
# Interleaved ranks print "RuntimeErrorRuntimeError: : onetwo". pdb and pytest add a margin.
_EXCEPTION = re.compile(
    rf"(?:\(Pdb\) ?|\*\*\* |E {{3,}}|\| |[ `]){{0,12}}+(?P<names>(?:{_MODULE}{_CLASS}){{1,16}}+)"
    r"(?:\(\w+\))?(?:(?:: ?)+|$)"
)
_ANY_CLASS = re.compile(
    rf"{_MODULE}(?P<names>_?[A-Z][a-z]{{1,30}}[A-Z]\w{{0,60}}|(?<=\.)(?:[A-Z]\w+|timeout|\w*error))"
    r"(?:: |:?$)"
)
_WITHIN = re.compile(r"(?P<names>[A-Z][A-Za-z]{1,60}(?:Error|Exception)): (?=\S)")
# As in "[ERROR] OSError while reading the weights: ...".
_LOGGED = re.compile(
    r"(?:ERROR|CRITICAL|FATAL)\b.{0,100}?\b(?P<names>[A-Z][A-Za-z]{1,60}(?:Error|Exception))"
    r" (?:while|when|during|in|on|at) [^:]{1,100}: (?=\S)"
)
# Where a person's own words go on after an error that they quote within a sentence.
_OWN_WORDS = re.compile(r"[.!] +(?:[A-Z][^.?]{1,200}\?|(?:I|We|Any|Is|Why|What|How|Thanks?)\b).*")
_HARMLESS = re.compile(r"WARN|INFO|DEBUG|Warning|[Rr]etry")
_LINK = re.compile(r"\s*+(?:The above exception was the direct|During handling of the above)")
_NONFATAL = re.compile(r"Exception (?:ignored|in thread)|--- Logging error|Error in atexit")
_DUMP = re.compile(r"(?:Current thread|Thread|Stack) .{0,80}(?:recent call first\):|\): \")")
_CUT_OFF = "a traceback that ends before its exception"
_STOPPED = "Stopped by the harness at:"
_UNPICKLER = "WeightsUnpickler error:"
_NOT_MESSAGE = re.compile(
    r"\s*+(?:\[?[DIWEF]\d{3,4} |\[[IWE] |\[?(?:DEBUG|INFO|WARN|ERROR|CRITICAL)|[-=*]{5}|```|</|\$ "
    r"|Exception raised from|frame #|srun:|slurmstepd|wandb:|.{0,200}(?:%\||Warning: |NCCL INFO))"
)


class Tracebacks:
    def __init__(self, origin: Origin, emit: Callable[[Event], None]) -> None:
        self.origin = origin  # A launcher may say whose traceback comes next.
        self.crash: Event | None = None  # The death that the next dump belongs to.
        self.unfinished_message: Event | None = None  # A C++ error whose message may go on.
        self.in_exception = False  # Whether the last line fed was part of an exception.
        self._emit = emit
        self._frames = Frames()
        self._writers = 0  # Ranks whose tracebacks are interleaved here.
        self._unfinished = 0  # The writers whose exception is still to come.
        self._other_lines = 0  # Since the last frame.
        self._message_lines = 0  # How many more lines the last message may have.
        self._last: Event | None = None
        self._dump: Event | None = None
        self._no_message: list[Event] = []  # Exceptions of which only the class is printed so far.
        self._next = ""  # What the next traceback is: "link", "nested" or "nonfatal".
        self._box_width = self._line_length = 0

    def feed(self, text: str) -> bool:
        """Read a line, and return False if the line is blank or part of a stack."""
        bare, self.in_exception = text.strip(), False
        if not bare:
            self.end_dump()
            # torch.load leaves a blank line before the fact.
            if self._last and self._last.message and not self._last.message.endswith(_UNPICKLER):
                self._end_message()
        elif TRACEBACK in text:
            self._begin(text)
        elif self._box_width and self._unfinished and bare[0] in BOX_EDGES:
            self._frames.take_boxed(bare)
        elif bare == _STOPPED or _DUMP.match(bare):
            self.end_dump()
            self._reset()
            self._end_message()
            self._dump = Event("stuck", self.origin, bare)
        elif self._frames.take(text):
            self._other_lines = 0
            self._end_message()
        else:
            return self._words(text)
        return False

    def skip(self, text: str) -> None:
        """Note a line that was parsed elsewhere, since it may end a traceback."""
        self._end_message()
        self.end_dump()
        if _EXCEPTION.match(text):
            self._reset()
        if self.unfinished_message:
            self._last, self.unfinished_message = self.unfinished_message, None
            self._message_lines = _MAX_MESSAGE_LINES

    def end(self) -> None:
        """Note the end of the file, which may cut a traceback short."""
        self.end_dump()
        if self._unfinished and self._frames.frames:
            self._emit(Event("trace", self.origin, _CUT_OFF, stack=tuple(self._frames.frames)))

    def _end_message(self) -> None:
        self._message_lines = 0

    def _words(self, text: str) -> bool:
        self.end_dump()
        if _LINK.match(text):
            self._next = "link"
        elif _NONFATAL.match(text):
            self._next = "nonfatal"
        elif self._no_message and text.lstrip().startswith(": "):
            self._set_message(self._no_message.pop(0), text.lstrip(": "))
            return True
        elif self._message_lines and self._last and self._last.message.endswith(":"):
            return self._continue(text)  # "backend='inductor' raised:", then another exception.
        elif found := self._exception_in(text):
            self._raise(found, text)
            return True
        elif self._message_lines:
            return self._continue(text)
        elif self._frames.frames or self._unfinished:
            return self._between_frames(text)
        elif ": " in text and (found := _error_within(text)):
            is_a_sentence = re.search(r"[a-z]{2}[,:]? $", text[: found.start()])
            self._next = "nonfatal"
            self._raise(found, _OWN_WORDS.sub("", text) if is_a_sentence else text)
            if found.re is _LOGGED:  # A logger's message may go on, as an exception's does.
                return True
        self._end_message()
        return True

    def _exception_in(self, text: str) -> re.Match[str] | None:
        found = _EXCEPTION.match(text)
        if not self._frames.frames and not self._unfinished:
            return found if found and text[found.end() :] and found["names"] != "Error" else None
        if found or text.lstrip().startswith(("raise ", "except ", "#")):
            return found
        if (found := _WITHIN.search(text)) and text[found.start() - 1] not in " \"'":
            return found  # Another rank's source line runs into the exception.
        # Another class, unless it could be "Epoch: 3" from a rank that is still running.
        return None if self._other_lines > 2 or _NOT_MESSAGE.match(text) else _ANY_CLASS.match(text)

    def _between_frames(self, text: str) -> bool:
        is_source = self._frames.awaits_source or text.startswith("   ")
        self._frames.take_source(text)
        self._other_lines += not is_source
        if self._other_lines > _MAX_OTHER_LINES:
            self._reset()
        return not is_source

    def _begin(self, text: str) -> None:
        self.end_dump()
        self._end_message()
        if self._other_lines > 2 or not self._unfinished:
            self._reset()
        if "(RANK " in text or "Original Traceback" in text:
            self._next = "nested"
        self._box_width = len(text.strip()) if text.lstrip()[0] in BOX_EDGES else 0
        count = min(text.count(TRACEBACK), 64)
        self._writers += count
        self._unfinished += count
        self._frames.take(text)

    def _reset(self) -> None:
        self._frames = Frames()
        self._writers = self._unfinished = self._other_lines = 0

    def _raise(self, found: re.Match[str], text: str) -> None:
        names = _USUAL.findall(found["names"]) if found.re is _EXCEPTION else [found["names"]]
        if self._unfinished < 2 and len(set(names)) > 1:  # One name, such as BadErrorException.
            names = [found["names"].rpartition(".")[2]]
        names, message = names[: max(self._unfinished, 1)], text[found.end() :]
        if (glued := _USUAL.match(message)) and self._unfinished > len(names):
            names, message = [*names, glued[1]], message[glued.end() :].removeprefix(": ")
        stack, mixed_stack = self._frames.stack_of(self._writers)
        if not self._unfinished:
            self._box_width = 0
        self._line_length = len(text)
        self._no_message = self._no_message[-64:] if self._writers > 1 else []
        for name, words in zip(names, _split(message, len(names)), strict=True):
            role, chain = role_of(name, words), [Raised((name,), words, stack)]
            event = Event(role, self.origin, text, chain, mixed_stack=mixed_stack)
            self._record(event)
            if not words:
                self._no_message.append(event)
        is_one_line = names[-1] == "KeyError" or self._writers > 1
        self._message_lines = 0 if is_one_line else _MAX_MESSAGE_LINES
        self.in_exception = self._next != "nonfatal" or bool(stack)
        self._next = ""
        self._unfinished -= len(names)
        if self._unfinished <= 0:
            self._reset()

    def _record(self, event: Event) -> None:
        last, raised = self._last, event.chain[0]
        if last and not {last.role, event.role} & {"wrapper", "vanished"}:
            if self._next == "nested":  # This exception is quoted in the last one's message.
                last.role = event.role if last.role == "own" else last.role
                if len(last.chain) < _MAX_CHAIN:
                    last.chain.append(raised)
                    if (words := f"{raised.types[0]}: {raised.message}") not in last.message:
                        last.chain[0] = replace(last.chain[0], message=f"{last.message}\n{words}")
                        last.line = event.line
                return
            if self._next == "link" and event.role == "own" and last.chain[0].stack:
                last.chain = [raised, *last.chain[: _MAX_CHAIN - 1]]
                last.line = event.line
                return
        in_script = any(frame.function == "<module>" for frame in raised.stack[:1])
        if self._next == "nonfatal" and event.role != "wrapper" and not in_script:
            event.role = "nonfatal"
        self._last = event
        self._emit(event)

    def _continue(self, text: str) -> bool:
        if self._last is None or _NOT_MESSAGE.match(text) or PROGRESS.search(text[:60]):
            self._end_message()
            return True
        self._message_lines -= 1
        self.in_exception = True
        # rich breaks a line before the word that does not fit.
        wrapped = 0 < self._box_width <= self._line_length + 1 + len(text.split()[0])
        joint, self._line_length = " " if wrapped else "\n", len(text)
        message = f"{self._last.message}{joint}{text[:_MAX_LATER_LINE]}"
        self._set_message(self._last, message.strip()[:MAX_LINE])
        return True

    @staticmethod
    def _set_message(event: Event, message: str) -> None:
        name = "".join(event.chain[0].types[:1])  # A C++ error has no class.
        if not event.message:
            event.line = f"{name}: {message}"
        if event.role == "own":
            event.role = role_of(name, message)
        event.chain[0] = replace(event.chain[0], message=message)

    def end_dump(self) -> None:
        if self._dump is None:
            return
        dump, frames = self._dump, self._frames.frames
        dump.stack = tuple(frames if dump.line == _STOPPED else reversed(frames))
        self._dump = None
        self._reset()
        if self.crash:
            # The thread that crashed or, if that was a native one, the main thread, which is last.
            self.crash.stack = dump.stack or self.crash.stack
            if dump.stack and dump.line.startswith("Current"):
                self.crash = None
        elif dump.stack and not dump.stack[0].file.endswith("threading.py"):
            dump.line = str(dump.stack[-1])
            self._emit(dump)


def _error_within(text: str) -> re.Match[str] | None:
    found = _WITHIN.search(text) or _LOGGED.search(text)
    return None if not found or _HARMLESS.search(text) else found


def _split(message: str, writers: int) -> list[str]:
    """Split a line that several ranks wrote into one message each, "" if missing."""
    opening = message[: min(24, len(message) // writers)]
    parts = [message]
    if writers > 1 and len(opening) > 2:
        parts = [opening + rest for rest in message.split(opening, writers)[1:]]
    return [part.strip() for part in parts] + [""] * (writers - len(parts))
