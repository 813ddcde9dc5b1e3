"""From files to a `Report`, in one pass over their lines."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from harness._base.errors import UsageError
from harness._logs.cause import Blame, failure_key, find_cause
from harness._logs.events import Event
from harness._logs.facts import Facts
from harness._logs.launchers import Launchers
from harness._logs.prefixes import LogLine, Origin, lines_of
from harness._logs.ranks import RanksInLog
from harness._logs.report import Failure, Report
from harness._logs.scripts import find_fragments, find_script
from harness._logs.sources import Abridger, find_sources
from harness._logs.tracebacks import PROGRESS, Tracebacks

_SCRIPT_LINES = 5_000  # A script is sought among the first lines of a file.
_MAX_ORIGINS = 20_000
_MAX_FAILURES = 200
_MAX_ALIKE = 16  # Lines or failures that differ only in their numbers.
_NO_DIGITS = str.maketrans("", "", "0123456789")
# How Discourse and GitHub head a post, once the page is copied as text.
_POST = re.compile(
    r"(?P<author>[\w.-]{2,40}) (?:\(.{1,60}\) )?"
    r"(?:[A-Z][a-z]+ \d\d?, \d{4}, +\d\d?:\d\d ?[ap]m +\d{1,4}"
    r"|(?:commented|opened)(?: this issue)? (?:on [A-Z][a-z]{2} \d.{0,30}|.{1,20} ago.{0,20}))$"
)


def read_report(sources: Sequence[Path]) -> Report:
    """Read files, folders or `-` for stdin.

    A file in a folder that cannot be read is named in the report. Raises UsageError if a file that
    was given by name cannot be read, or if none can.
    """
    files = find_sources(sources)
    abridger, reading = Abridger(len(files)), _Reading()
    not_read = []
    for file in files:
        try:
            reading.read(lines_of(abridger.blocks(file)), file.origin_in_name)
        except UsageError as error:
            not_read.append(str(error))
            if not file.in_folder:
                raise
    if not_read and len(not_read) == len(files):
        others = f" (and {len(files) - 1} more)" if len(files) > 1 else ""
        raise UsageError(not_read[0] + others)
    return reading.report(not_read, abridged=abridger.abridged)


class _Reading:
    def __init__(self) -> None:
        self._events: list[Event] = []
        self._facts = Facts()
        self._launchers = Launchers(self._add)
        self._streams: dict[Origin, Tracebacks] = {}
        self._script: str | None = None
        self._fragments: list[str] = []
        self._words: dict[str, None] = {}
        self._alike: Counter[int] = Counter()
        self._steps = 0
        self._reporter: str | None = None
        self._in_reply = False
        self._file = 0
        self._origin_of_file = Origin()

    def read(self, lines: Iterator[LogLine], origin: Origin) -> None:
        self._file += 1
        self._origin_of_file, self._reporter, self._in_reply = origin, None, False
        head = list(itertools.islice(lines, _SCRIPT_LINES))
        script = None if self._script else find_script(head)
        fragments = {} if self._script else find_fragments(head, script)
        self._streams.clear()
        for index, line in enumerate(itertools.chain(head, lines)):
            if index in fragments and not self._in_reply:
                self._fragments.append(fragments[index])
            if script and index in script.lines:
                if not self._in_reply:
                    self._script = script.code
                    self._facts.feed(line.text, is_prose=False)
                continue
            self._read_line(line)
        for stream in self._streams.values():
            stream.end()

    def _stream_of(self, origin: Origin) -> Tracebacks:
        if (stream := self._streams.get(origin)) is None:
            if len(self._streams) >= _MAX_ORIGINS:  # Too many to be real ranks.
                self._streams.clear()
            stream = self._streams[origin] = Tracebacks(origin, self._add)
        return stream

    def _read_line(self, line: LogLine) -> None:
        text, stream = line.text.strip(), self._stream_of(line.origin)
        if text and self._launchers.feed(line, stream):
            if stream.unfinished_message and line.origin.rank is not None:
                # C++ puts "[rank1]:" before the first line of a message only.
                unlabelled = self._stream_of(line.origin._replace(rank=None))
                unlabelled.unfinished_message = stream.unfinished_message
                unlabelled.skip(text)
            stream.skip(text)
            is_prose = False
        elif stream.feed(line.text):
            is_prose = not stream.in_exception
        else:
            return
        if post := _POST.match(text):
            self._reporter = self._reporter or post["author"]
            self._in_reply = post["author"] != self._reporter
        if self._in_reply:
            return
        if is_prose and PROGRESS.search(text):
            self._steps += 1
        if text in self._words:
            return
        shape = hash(text.translate(_NO_DIGITS))
        if self._alike[shape] < _MAX_ALIKE:
            self._alike[shape] += 1
            self._words[text] = None
            self._facts.feed(text, is_prose=is_prose)

    def _add(self, event: Event) -> None:
        event.file, event.steps_before, event.in_reply = self._file, self._steps, self._in_reply
        if event.origin.rank is None and event.origin.local is None:
            rank, local, *_ = self._origin_of_file
            event.origin = event.origin._replace(rank=rank, local=local)
        event.position = len(self._events)
        self._events.append(event)

    def report(self, not_read: Sequence[str], *, abridged: bool) -> Report:
        facts = self._facts
        ranks = RanksInLog(
            self._events, self._launchers, facts, incomplete=abridged or bool(not_read)
        )
        blame = find_cause(self._events, ranks, says_hang=facts.says_hang)
        return Report(
            cause=blame.cause,
            collateral_ranks=blame.collateral,
            world_size=ranks.world_size,
            torch=facts.torch,
            env=facts.env,
            script=self._script,
            fragments=tuple(self._fragments),
            failure_rate=facts.failure_rate,
            failures=tuple(itertools.islice(_failures(self._events, blame), _MAX_FAILURES)),
            text="\n".join(self._words),
            several_ranks=ranks.are_several,
            abridged=abridged,
            not_read=tuple(not_read),
        )


def _failures(events: Iterable[Event], blame: Blame) -> Iterator[Failure]:
    of_cause = set(map(id, blame.events))
    others = (e for e in events if e.role in ("own", "nonfatal") and id(e) not in of_cause)
    alike: Counter[object] = Counter()
    for event in itertools.chain(blame.events, others):
        alike[key := failure_key(event)] += 1
        if alike[key] <= _MAX_ALIKE:
            is_cause = id(event) in of_cause
            # A launcher reports the crash again, without its stack.
            dump = blame.cause.stack if blame.cause and is_cause and not event.chain else ()
            stack = event.stack or dump
            yield Failure(event.line, tuple(event.chain), event.signal, stack, is_cause)
