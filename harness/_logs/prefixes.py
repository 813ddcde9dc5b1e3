"""Removing colour, and the prefixes of launchers and log collectors."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

MAX_LINE = 8_000
TRACEBACK = "Traceback (most recent call last)"
_MAX_PREFIXES = 8
_MAX_LEARNED = 16
# Colour codes. Pasting often loses their escape character, or spells that character out.
_COLOUR = re.compile(
    r"\x1b(?:\[[0-?]{0,40}[ -/]{0,2}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\(B)"
    r"|(?:\^\[|#033|\\x1b|\\033|\\u001b|[\ufffd\u241b])\[[\d;]{0,20}[mKA]"
    r"|\[(?:[012]|[349]\d|\d{1,2}(?:;\d{1,3}){1,5})m(?!s\b|in\b|\])|[\0\ufeff]"
)
_TYPOGRAPHY = str.maketrans("\u201c\u201d\u2018\u2019\xa0", "\"\"'' ")
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_TIME = (
    rf"(?:(?:\d{{4}}[-/])?\d\d[-/]\d\d(?:/\d{{2,4}})?[T _])?{_CLOCK}(?:Z| UTC| ?[-+]\d\d:?\d\d)?"
)
_PREFIX = re.compile(
    "|".join(
        [
            r" ?\[?rank ?(?P<rank>\d{1,6})\]?: ?",  # Markdown eats the brackets.
            r" ?\[(?:\d+,)?(?P<mpi>\d{1,6})\]<std(?:out|err)>: ?",
            r"\[[A-Za-z_]{1,30}(?P<local>\d{1,3})\]:(?: (?=\S))?",  # torchrun --tee
            rf"(?P<time>\[{_TIME}\]:?|{_TIME}(?: std(?:out|err) [FP]| \||:(?= ))?"
            r"|\[ {0,8}\d{1,10}\.\d{3,9}\]|>(?= |$))[ \t]?",  # The last is a Markdown quote.
            rf"(?P<syslog>[A-Z][a-z]{{2}} [ \d]\d {_CLOCK})(?: [\w.-]+ [\w.@-]+\[\d+\]:)? ?",
            r" {0,5}(?P<task>\d{1,6}):(?: |$)",  # srun --label
            # Ray and vLLM
            r"\([^()=]{0,80}(?:rank=(?P<worker>\d{1,6}) )?pid=(?P<pid>\d{1,10})[^()]{0,80}\) ?",
            r"\[(?P<pod>pod/[\w./-]{1,300})\] ?",
            r"(?P<service>[a-z][\w.-]{0,60}[-_]\d{1,4}) {1,30}\|(?: |$)",  # docker compose
            r"(?=[\w.]{0,80}[\d-])(?P<host>[a-z\d][a-z\d_.-]{0,80}|[A-Z][A-Z\d_.-]{0,80}):(?: |$)",
        ]
    )
)
_GLUED_RANK = re.compile(r"\[rank\d{1,6}\]:")
# Without a digit, only what follows tells a host's name from "error: ".
_PLAIN_HOST = re.compile(r'^([a-z]{1,40}: )(?:  File "|\[rank\d|\u256d)', re.MULTILINE)
_NAMES_AN_ERROR = re.compile(r"(?:Error|Exception): ")
_RAY_REPEATS = re.compile(r" \[repeated \d+x across cluster\].*")
# A logger's prefix ends in punctuation, or names a level. A pasted comment's is `#`.
_LEARNABLE = re.compile(
    r"(?!\s|traceback|.*(?:Error|Exception): |.*%\|)"
    r"(?:#|.{1,150}[:|\]>-]|(?=.*(?:ERROR|CRITICAL|FATAL|WARN|INFO|stderr)).{1,150}) ?"
)
# With one space only, a digit must tell a prefix from words such as "It says: ".
_BEFORE_FRAME = re.compile(r'(\S.{0,150}?)(?<=\S)( +)File "[^"]{1,500}", line \d')


class Origin(NamedTuple):
    """Who wrote a line. Lines of one origin are in order."""

    rank: int | None = None
    local: int | None = None  # The rank, if there is one node.
    task: int | None = None  # The rank, if srun started the ranks itself.
    pid: int | None = None
    place: str = ""  # The host or pod.


class LogLine(NamedTuple):
    origin: Origin
    text: str
    raw: str  # The line with its prefixes.


def lines_of(blocks: Iterable[str]) -> Iterator[LogLine]:
    prefixes = _Prefixes()
    for block in blocks:
        plain = _COLOUR.sub("", block)
        for host in set(_PLAIN_HOST.findall(plain)):
            prefixes.learn(host)
        for raw in plain.removesuffix("\n").split("\n"):
            text = raw[:MAX_LINE] if raw.isascii() else raw[:MAX_LINE].translate(_TYPOGRAPHY)
            origin, text = prefixes.remove(text, Origin())
            if text.startswith('{"') and (logged := _lines_of_record(text)):
                yield from (LogLine(origin, each, raw) for each in logged)
                continue
            if " across cluster]" in text:
                text = _RAY_REPEATS.sub("", text)
            # A progress bar leaves its line open, and the next writer carries on there.
            if "[rank" in text and (glued := _GLUED_RANK.search(text)):
                yield LogLine(origin, text[: glued.start()].rstrip(), raw)
                origin, text = prefixes.remove(text[glued.start() :], origin)
            yield LogLine(origin, text.rstrip(), raw)


def _lines_of_record(text: str) -> list[str]:
    """Return the lines of the errors in a record that a logger has written as JSON."""
    if not _NAMES_AN_ERROR.search(text):
        return []
    try:
        waiting, texts = [json.loads(text)], []
    except (ValueError, RecursionError):
        return []
    for value in waiting:
        waiting += value.values() if isinstance(value, dict) else ()
        texts += [value] if isinstance(value, str) and _NAMES_AN_ERROR.search(value) else []
    return [line.rstrip() for each in texts for line in each.split("\n")]


class _Prefixes:
    """Removes the usual prefixes, and learns others from the text before a traceback's lines."""

    def __init__(self) -> None:
        self._shapes: set[str] = set()
        self._learned: re.Pattern[str] | None = None

    def remove(self, text: str, origin: Origin) -> tuple[Origin, str]:
        for _ in range(_MAX_PREFIXES):
            if found := _PREFIX.match(text):
                origin = _with(origin, found)
            elif self._learned and (found := self._learned.match(text)):
                origin = _with_learned(origin, found[0])
            elif (prefix := _before_traceback(text)) and self.learn(prefix):
                continue
            else:
                break
            text = text[found.end() :]
        return origin, text

    def learn(self, prefix: str) -> bool:
        prefix = _GLUED_RANK.split(prefix)[0]
        if len(self._shapes) >= _MAX_LEARNED or not _LEARNABLE.fullmatch(prefix):
            return False
        self._shapes.add(re.sub(r"\d+", r"\\d++", re.escape(prefix.rstrip())) + "(?: |$)?")
        self._learned = re.compile("|".join(sorted(self._shapes, key=lambda s: (-len(s), s))))
        return True


def _before_traceback(text: str) -> str | None:
    """Return what precedes a traceback's first line or, since a paste may lack that, a frame."""
    if TRACEBACK in text:
        return text.partition(TRACEBACK)[0]
    found = _BEFORE_FRAME.match(text) if ' File "' in text else None
    if found and 'File "' not in found[1] and (found[2] != " " or re.search(r"\d", found[1])):
        return found[1]
    return None


def _with(origin: Origin, found: re.Match[str]) -> Origin:
    kind = found.lastgroup or ""
    rank, local, task, pid, place = origin
    match kind:
        case "rank" | "mpi":
            rank = int(found[kind])
        case "local":
            local = int(found[kind])
        case "task":
            task = int(found[kind])
        case "pid":
            pid = int(found[kind])
            rank = int(found["worker"]) if found["worker"] else rank
        case "pod" | "service" | "host":
            place += found[kind]
    return Origin(rank, local, task, pid, place)


def _with_learned(origin: Origin, prefix: str) -> Origin:
    if rank := re.search(r"(?i)(?<![a-z_])rank[ =:_-]{0,2}(\d{1,6})", prefix):
        return origin._replace(rank=int(rank[1]))
    # A bare word is a host. Anything longer may hold a time, which changes from line to line.
    host = re.fullmatch(r"\[?([\w./-]+)[\]:|> ]*", prefix)
    return origin._replace(place=origin.place + host[1]) if host else origin
