"""How well a report fits one repro's header. A confident wrong answer is worse than none."""

import builtins
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from harness._catalogue.header import Header, Symptom
from harness._logs.report import Cause, Failure, Report
from harness._rules.observation import Raised, Stack
from harness._rules.outcome import in_stack
from harness._rules.peer_errors import peer_error

_MAX_EVIDENCE = 300
# Messages that have many causes, most of them in the user's own code.
_COMMONPLACE = re.compile(
    r"Expected to have finished reduction|modified by an inplace operation|out of memory"
    r"|allocate memory|not enough memory|CUDA error|mismatch between collectives|multiplication"
    r"|Missing key|is not defined|has no attribute|can require gradients|op\.preamble\.length"
    r"|for storage of size|must be specified on source|invalid tensor size|unable to access"
)
_KILLED = re.compile(r"SIGKILL|Killed|exitcode\s*: -9|(?i:oom.?kill)")
_ONLY_A_VICTIM = "only the timeout or the lost peer agrees"


class Confidence(IntEnum):
    LOW = 1
    MEDIUM = 2
    HIGH = 3

    def __str__(self) -> str:
        return self.name.lower()

    @property
    def less(self) -> "Confidence":
        return Confidence(max(self - 1, Confidence.LOW))


class Clue(NamedTuple):
    confidence: Confidence
    line: str
    why: str
    of_cause: bool = True  # False if it is about another failure in the text.
    words: str = ""  # What the regex matched.


def evidence_for(header: Header, report: Report) -> Clue | None:
    shown = [found for symptom in header.failures if (found := _symptom(symptom, report))]
    messages = {each.words for each in shown if each.confidence is Confidence.MEDIUM} - {""}
    if len(messages) > 1 and any(each.of_cause for each in shown) and (best := _strongest(shown)):
        return best._replace(confidence=Confidence.HIGH, why="several of its messages are there")
    aliases = (_reported_as(pattern, report) for pattern in header.reported_as)
    return _strongest([*shown, *aliases])


def _strongest(clues: Iterable[Clue | None]) -> Clue | None:
    return max(filter(None, clues), key=lambda clue: (clue.confidence, clue.of_cause), default=None)


def _symptom(symptom: Symptom, report: Report) -> Clue | None:
    parts = [_strongest(_part(part, report)) for part in symptom.parts]
    best = _strongest(parts)
    if best and None in parts:
        return best._replace(confidence=best.confidence.less, why="part of its symptom is there")
    return best


def _part(part: Symptom, report: Report) -> Iterator[Clue | None]:
    for failure in report.failures:
        for found in _in_failure(part, failure):
            yield found if failure.is_cause else _not_the_cause(found)
    pattern = part.prints or part.match
    match = _search(pattern, report.text) if pattern else None
    if match and _is_distinctive(match[0]):
        yield _in_text(part, match, report)


def _in_text(part: Symptom, match: re.Match[str], report: Report) -> Clue | None:
    if _is_secondhand(_whole_line(match)):
        return _victims_words(match, report)
    cause = report.cause or Cause()
    if part.raises:
        # A blank line cuts a message short, but a library's own class ties the rest to it.
        own_class = cause.type == part.raises and not (part.at or hasattr(builtins, part.raises))
        complete = own_class
    else:
        own_class = False
        complete = bool(part.prints) or (cause.signal, cause.status) == (part.signal, part.exits)
    sure = complete and not _COMMONPLACE.search(match[0])
    confidence = Confidence.HIGH if sure else Confidence.MEDIUM
    found = Clue(confidence, _line_of(match), "its message is there")
    return found if own_class or _may_be_the_cause(match[0], report) else _not_the_cause(found)


def _in_failure(part: Symptom, failure: Failure) -> Iterator[Clue]:
    if part.raises:
        yield from filter(None, (_raised(part, link, failure) for link in failure.chain))
    elif part.hangs and not failure.signal:
        stack = failure.chain[0].stack if failure.chain else failure.stack
        interrupted = not failure.chain or failure.chain[0].types == ("KeyboardInterrupt",)
        if interrupted and in_stack(part.hangs, stack):
            yield Clue(Confidence.MEDIUM, cut(str(stack[-1])), "a rank stands where it hangs")
    elif part.signal and part.signal == failure.signal and not part.match:
        if part.at and in_stack(part.at, failure.stack):
            line = cut(str(failure.stack[-1]))
            yield Clue(Confidence.MEDIUM, line, "the signal and the stack agree")
        elif not failure.chain and not (part.at and _is_elsewhere(part.at, failure.stack)):
            yield Clue(Confidence.LOW, cut(failure.line), "only the signal agrees")


def _raised(part: Symptom, link: Raised, failure: Failure) -> Clue | None:
    same_class = _is_instance(link, part.raises or "")
    at_its_place = bool(part.at) and in_stack(part.at, link.stack)
    if not part.match:
        if same_class and at_its_place:
            return Clue(Confidence.MEDIUM, cut(failure.line), "the class and the stack agree")
        if same_class and not part.at:
            return Clue(Confidence.LOW, cut(failure.line), "only the class agrees")
        return None
    # A terminal or a mail client may have wrapped the message.
    match = _search(part.match, link.message) or _search(part.match, " ".join(link.message.split()))
    if match is None:
        return None
    words = match[0]
    line = _line_of(match, before="".join(f"{name}: " for name in link.types))
    if _is_secondhand(words) or _is_secondhand(_whole_line(match)):
        if at_its_place:
            return Clue(Confidence.MEDIUM, line, "a rank waited at the same place")
        if peer_error(link.message) == "timeout" or not part.at:
            return Clue(Confidence.LOW, line, _ONLY_A_VICTIM)
        return None
    if same_class is not False and at_its_place:
        confidence = Confidence.HIGH if _is_distinctive(words) else Confidence.MEDIUM
        return Clue(confidence, line, "the message and the stack agree", words=words)
    if not _is_distinctive(words):
        fits = same_class and not (part.at and link.stack)
        return Clue(Confidence.LOW, line, "only a short message agrees") if fits else None
    if _COMMONPLACE.search(words):
        why = "the message agrees, but has other causes too"
    elif same_class is False:
        why = "the message agrees, but not the class"
    elif part.at:
        why = f"the message agrees, but the stack {'differs' if link.stack else 'is not shown'}"
    else:
        return Clue(Confidence.HIGH, line, "the message agrees", words=words)
    return Clue(Confidence.MEDIUM, line, why, words=words)


def _reported_as(pattern: str, report: Report) -> Clue | None:
    if (match := _search(pattern, report.text)) is None:
        return None
    if _is_secondhand(_whole_line(match)):
        return _victims_words(match, report)
    confidence = Confidence.MEDIUM if _is_distinctive(match[0]) else Confidence.LOW
    found = Clue(confidence, _line_of(match), "it has been reported in these words")
    # It may yet be the cause: a silent bug shows as the user's own assert, and errors quoted
    # with no traceback are in no order.
    first = [link for failure in report.failures if failure.is_cause for link in failure.chain[:1]]
    open_to_doubt = all(
        link.types == ("AssertionError",) or (link.types and not link.stack) for link in first
    )
    of_cause = open_to_doubt or _may_be_the_cause(match[0], report)
    return found if of_cause else _not_the_cause(found)


def _victims_words(match: re.Match[str], report: Report) -> Clue | None:
    """Count a timeout or a lost peer only if the text shows no other cause."""
    if report.cause and not (report.cause.secondhand or report.cause.hang):
        return None
    return Clue(Confidence.LOW, _line_of(match), _ONLY_A_VICTIM)


def _not_the_cause(found: Clue) -> Clue:
    why = f"{found.why}; this is not what failed first"
    return found._replace(confidence=found.confidence.less, why=why, of_cause=False)


def _may_be_the_cause(words: str, report: Report) -> bool:
    """Return True unless the cause is a rank's own exception without these words."""
    cause = report.cause
    if cause is None or cause.secondhand or not cause.message:
        return True
    messages = [
        f"{link.types[0] if link.types else ''}: {link.message}"
        for failure in report.failures
        if failure.is_cause
        for link in failure.chain
    ]
    return any(words.strip().partition("\n")[0] in message for message in messages)


def _is_instance(link: Raised, declared: str) -> bool | None:
    """Tell whether the class fits. None is unknown: a log shows no base classes."""
    if declared in link.types:
        return True
    seen = getattr(builtins, link.types[0], None) if link.types else None
    if not isinstance(seen, type):
        return None
    return declared in (base.__name__ for base in seen.__mro__)


def _is_elsewhere(pattern: str, stack: Stack) -> bool:
    """Tell whether the stack lacks the pattern's functions. A dump has no source lines."""
    functions = set(re.findall(r"\bin (\w+)", pattern))
    return bool(stack and functions) and not functions & {frame.function for frame in stack}


def _is_secondhand(words: str) -> bool:
    return peer_error(words) not in (None, "mismatch") or bool(_KILLED.search(words))


def _is_distinctive(words: str) -> bool:
    return len(words.strip()) >= 16 and not _is_secondhand(words)


def _search(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text, re.MULTILINE)


def _whole_line(match: re.Match[str]) -> str:
    text = match.string
    start, end = text.rfind("\n", 0, match.start()) + 1, text.find("\n", match.start())
    return text[start : end if end >= 0 else None]


def _line_of(match: re.Match[str], before: str = "") -> str:
    text, at = match.string, match.start()
    start = text.rfind("\n", 0, at) + 1
    if at - start > _MAX_EVIDENCE // 2:
        start, before = at, "..."
    elif start:
        before = ""
    return cut(before + text[start : start + 2 * _MAX_EVIDENCE].partition("\n")[0])


def cut(line: str) -> str:
    line = line.strip()
    return line if len(line) <= _MAX_EVIDENCE else f"{line[:_MAX_EVIDENCE]}..."
