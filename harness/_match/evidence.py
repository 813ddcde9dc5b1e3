"""The clues in a report to one repro's symptoms. `weighing` decides how much they count."""

import builtins
import re
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from harness._catalogue.header import Header, Symptom
from harness._logs.report import Cause, Failure, Report
from harness._match.search import Found, cut, search
from harness._rules.observation import Raised, Stack
from harness._rules.outcome import in_stack
from harness._rules.peer_errors import peer_error

# A SIGKILL says nothing of the cause, since anything may have sent it.
_KILLED = re.compile(r"SIGKILL|(?<!signal: )Killed\b(?! process)|exitcode\s*: -9")
_ONLY_A_VICTIM = "only the timeout or the lost peer agrees"
_REPORTED = "it has been reported in these words"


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
    of_cause: bool = True  # False if the clue is about another failure in the text.
    words: str = ""  # What the regex matched.
    stack_agrees: bool = False
    is_vague: bool = False  # The words have many causes.


def symptom_clues(header: Header, report: Report) -> list[Clue]:
    """Return the strongest clue for each of a repro's symptoms that the report shows."""
    return [found for symptom in header.failures if (found := _symptom(symptom, report))]


def other_wordings(header: Header, report: Report) -> list[Clue]:
    """Return clues from the other words in which people meet a repro's failure."""
    clues = [_reported_as(pattern, report) for pattern in header.reported_as]
    if header.in_reports.also and (found := search(header.in_reports.also, report.text)):
        clue = Clue(Confidence.MEDIUM, found.quoted(), _REPORTED)
        clues.append(clue if _may_be_the_cause(found, report) else _not_the_cause(clue))
    found = search(header.in_reports.perhaps, report.text) if header.in_reports.perhaps else None
    if found and _may_be_the_cause(found, report):
        clues.append(
            Clue(Confidence.LOW, found.quoted(), "it is one of the causes of this message")
        )
    return list(filter(None, clues))


def strongest(clues: Iterable[Clue | None]) -> Clue | None:
    """Return the clue with the highest confidence. In a tie, a clue about the cause wins."""
    return max(filter(None, clues), key=lambda clue: (clue.confidence, clue.of_cause), default=None)


def _symptom(symptom: Symptom, report: Report) -> Clue | None:
    parts = [strongest(_part(part, report)) for part in symptom.parts]
    best = strongest(parts)
    if best and None in parts:
        return best._replace(confidence=best.confidence.less, why="part of its symptom is there")
    return best


def _part(part: Symptom, report: Report) -> Iterator[Clue | None]:
    for failure in report.failures:
        for found in _in_failure(part, failure):
            yield found if failure.is_cause else _not_the_cause(found)
    pattern = part.prints or part.match
    in_text = search(pattern, report.text) if pattern else None
    if in_text and _is_distinctive(in_text.words):
        yield _in_text(part, in_text, report)


def _in_text(part: Symptom, found: Found, report: Report) -> Clue | None:
    if _is_secondhand(found.line):
        return _victims_words(found, report)
    cause = report.cause or Cause()
    if part.raises:
        # A blank line may have cut the message. A library's own exception class links the parts.
        own_class = cause.type == part.raises and not (part.at or hasattr(builtins, part.raises))
        complete = own_class
    else:
        own_class = False
        complete = bool(part.prints) or (cause.signal, cause.status) == (part.signal, part.exits)
    confidence = Confidence.HIGH if complete else Confidence.MEDIUM
    clue = Clue(confidence, found.quoted(), "its message is there", words=found.words)
    return clue if own_class or _may_be_the_cause(found, report) else _not_the_cause(clue)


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
    found = search(part.match, link.message) or search(part.match, " ".join(link.message.split()))
    if found is None:
        return None
    words = found.words
    line = found.quoted(before="".join(f"{name}: " for name in link.types))
    if _is_secondhand(words) or _is_secondhand(found.line):
        if at_its_place:
            return Clue(Confidence.MEDIUM, line, "a rank waited at the same place")
        if peer_error(link.message) == "timeout" or not part.at:
            return Clue(Confidence.LOW, line, _ONLY_A_VICTIM)
        return None
    if same_class is not False and at_its_place:
        confidence = Confidence.HIGH if _is_distinctive(words) else Confidence.MEDIUM
        return Clue(
            confidence, line, "the message and the stack agree", words=words, stack_agrees=True
        )
    if not _is_distinctive(words):
        fits = same_class and not (part.at and link.stack)
        return Clue(Confidence.LOW, line, "only a short message agrees") if fits else None
    if same_class is False:
        why = "the message agrees, but not the class"
    elif part.at:
        why = f"the message agrees, but the stack {'differs' if link.stack else 'is not shown'}"
    else:
        return Clue(Confidence.HIGH, line, "the message agrees", words=words)
    return Clue(Confidence.MEDIUM, line, why, words=words)


def _reported_as(pattern: str, report: Report) -> Clue | None:
    if (found := search(pattern, report.text)) is None:
        return None
    if _is_secondhand(found.line):
        return _victims_words(found, report)
    confidence = Confidence.MEDIUM if _is_distinctive(found.words) else Confidence.LOW
    clue = Clue(confidence, found.quoted(), _REPORTED, words=found.words)
    # The words may still be the cause: a silent bug shows as the user's own assert, and errors
    # quoted with no traceback are in no order.
    first = [link for failure in report.failures if failure.is_cause for link in failure.chain[:1]]
    open_to_doubt = all(
        link.types == ("AssertionError",) or (link.types and not link.stack) for link in first
    )
    return clue if open_to_doubt or _may_be_the_cause(found, report) else _not_the_cause(clue)


def _victims_words(found: Found, report: Report) -> Clue | None:
    """Count a timeout or a lost peer only if the text shows no other cause."""
    if report.cause and not (report.cause.secondhand or report.cause.hang):
        return None
    return Clue(Confidence.LOW, found.quoted(), _ONLY_A_VICTIM)


def _not_the_cause(found: Clue) -> Clue:
    why = f"{found.why}; this is not what failed first"
    return found._replace(confidence=found.confidence.less, why=why, of_cause=False)


def _may_be_the_cause(found: Found, report: Report) -> bool:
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
    words = found.words.strip().partition("\n")[0]
    said = (*messages, cause.message, cause.reason or "")
    return any(words in message or found.line.strip() in message for message in said)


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
