"""A catalogue's repros that fit a report, best first."""

import contextlib
import re
import signal
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness._base.errors import HeaderError
from harness._base.files import shown
from harness._catalogue.header import Header
from harness._catalogue.repro import ReproFile
from harness._logs.report import Report
from harness._match.context import Context
from harness._match.evidence import Clue, Confidence
from harness._match.messages import shows_damaged_file
from harness._match.releases import RecordedReleases
from harness._match.weighing import among_others, best_clue, is_common
from harness._rules.state import ReproState
from harness._store.records import RecordStore

CPU_SECONDS_EACH = 2
# This remedy cannot mend a damaged file, and would run any code that the file holds.
_UNSAFE_LOAD = "weights_only=False"
_SUBJECT_TEXT = 200_000  # Characters of the text in which to look for a repro's subject.


@dataclass(frozen=True)
class Match:
    file: ReproFile
    header: Header
    evidence: Clue
    known: RecordedReleases
    reproduces_on_torch: bool | None


@dataclass
class Matches:
    found: list[Match] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)  # Why, for each such repro.


def find_matches(report: Report, files: Sequence[ReproFile], ledger: Path | None = None) -> Matches:
    """Compare a report with each repro."""
    store, matches, context = RecordStore(ledger), Matches(), Context(report)
    is_damaged = shows_damaged_file(report)
    for file in files:
        try:
            header = file.read_header()
            if is_damaged and any(_UNSAFE_LOAD in remedy.summary for remedy in header.remedy):
                continue
            with _cpu_limit():
                evidence = best_clue(header, report, context)
            if evidence:
                repro = file.read()
                known = RecordedReleases.of(ReproState(repro, store.records_for(repro)))
                reproduces = known.reproduces_on(report.torch)
                if reproduces is False:
                    at_most = Confidence.LOW if evidence.is_vague else Confidence.MEDIUM
                    evidence = evidence._replace(confidence=min(evidence.confidence, at_most))
                matches.found.append(Match(file, header, evidence, known, reproduces))
        except HeaderError as error:
            matches.not_compared.append(str(error))
        except TimeoutError:
            why = f"its regular expressions took over {CPU_SECONDS_EACH} s on this text"
            matches.not_compared.append(f"{shown(file.path)}: {why}")
    words = _words_outside_paths(report)
    matches.found.sort(key=lambda match: _sort_key(match, report, words), reverse=True)
    # After sorting, so that a shared message still comes before weaker evidence.
    clues = among_others([match.evidence for match in matches.found])
    matches.found = [
        replace(match, evidence=clue) for match, clue in zip(matches.found, clues, strict=True)
    ]
    matches.found.sort(key=lambda match: match.evidence.confidence, reverse=True)
    return matches


def _sort_key(match: Match, report: Report, words: set[str]) -> tuple[int, ...]:
    """Order by evidence, then by weaker hints for repros with one symptom."""
    header = match.header
    subject = _words(f"{match.file.name.rpartition('/')[0]} {' '.join(header.tags)}")
    return (
        match.evidence.confidence,
        match.evidence.of_cause,
        match.reproduces_on_torch is not False,
        is_common(header),
        len(header.env.items() & report.env.items()),
        len(subject & words),
        (header.ranks > 1) == report.several_ranks,
        header.fidelity == "exact",
    )


def _words_outside_paths(report: Report) -> set[str]:
    """Return the words outside paths: a script's name is no evidence."""
    words = report.text[:_SUBJECT_TEXT].split()
    return _words(" ".join(word for word in words if "/" not in word and ".py" not in word))


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", text.lower()))


@contextlib.contextmanager
def _cpu_limit() -> Iterator[None]:
    """Stop a repro's regex that runs too long. A signal handler can interrupt `re`."""

    def stop(*_: object) -> None:
        raise TimeoutError

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS_EACH)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
