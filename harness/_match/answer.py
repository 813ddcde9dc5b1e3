"""The answer of `repro match`, in words and as JSON."""

import shlex
from collections.abc import Iterator
from typing import Any

from harness._base.files import shown
from harness._base.terminal import say
from harness._base.versions import without_label
from harness._base.words import Colour
from harness._catalogue.discovery import bundled_catalogue, default_catalogue
from harness._logs.report import Cause, Report
from harness._match.cause_in_words import circumstances, headline
from harness._match.evidence import Confidence
from harness._match.matches import Match, Matches
from harness._match.weighing import is_common
from harness._rules.result import FORMAT

_MAX_SHOWN = 5
_ONLY_QUOTED = "the text has no exception, signal or exit status"
_COLOURS: dict[Confidence, Colour] = {Confidence.HIGH: "green", Confidence.MEDIUM: "yellow"}


def print_matches(report: Report, matches: Matches) -> None:
    """Print the cause and the best matches. Weak matches get a few lines, or only a name."""
    # People often quote a message without its class, which is no event but may match a repro.
    only_quoted = report.cause is None and matches.found
    say(f"Cause: {_ONLY_QUOTED if only_quoted else headline(report.cause)}", bold=True)
    for line in circumstances(report):
        say(f"    {line}")
    good = [match for match in matches.found if match.evidence.confidence > Confidence.LOW]
    if not good:
        weak = " fits well. These share something with it:" if matches.found else " fits."
        say(f"\nNo known failure{weak}")
    listed = (good or matches.found)[:_MAX_SHOWN]
    for match in listed:
        confidence = match.evidence.confidence
        title = f"\n{match.file.name} [{confidence}] {match.header.title}"
        say(title, _COLOURS.get(confidence), bold=True)
        for line in _details(match, report.torch) if good else _brief(match):
            say(f"    {line}")
    if rest := matches.found[len(listed) :]:
        say("\nAlso: " + ", ".join(f"{m.file.name} [{m.evidence.confidence}]" for m in rest))
    for why in matches.not_compared:
        say(f"not compared: {why}", err=True)


def matches_as_json(report: Report, matches: Matches) -> dict[str, Any]:
    cause = report.cause or Cause()
    return {
        "format": FORMAT,
        "torch": report.torch,
        "cause": {
            "type": cause.type,
            "signal": cause.signal,
            "hang": cause.hang,
            "status": cause.status,
            "message": cause.message,
            "reason": cause.reason,
            "stopped_by": cause.stopped_by,
            "ranks": cause.ranks,
            "secondhand": cause.secondhand,
            "stack": [frame._asdict() for frame in cause.stack] or None,
        },
        "collateral_ranks": report.collateral_ranks,
        "world_size": report.world_size,
        "env": dict(report.env) or None,
        "has_script": report.script is not None,
        "abridged": report.abridged,
        "not_read": report.not_read,
        "matches": [_match_as_json(match) for match in matches.found],
        "not_compared": matches.not_compared,
    }


def _match_as_json(match: Match) -> dict[str, Any]:
    return {
        "repro": match.file.name,
        "title": match.header.title,
        "confidence": str(match.evidence.confidence),
        "evidence": match.evidence.line,
        "why": match.evidence.why,
        "reproduces_on": match.known.releases("reproduces"),
        "refused_on": match.known.releases("refused"),
        "passes_on": match.known.releases("passes"),
        "reproduces_on_torch": match.reproduces_on_torch,
        "remedies": [
            {"summary": remedy.summary, "passes_on": match.known.remedy_passes_on(remedy.key)}
            for remedy in match.header.remedy
        ],
    }


def _details(match: Match, torch: str | None) -> Iterator[str]:
    yield f"evidence: {match.evidence.line}"
    yield f"why: {match.evidence.why}"
    for outcome in ("reproduces", "refused", "passes"):
        if releases := match.known.releases(outcome):
            yield f"{outcome} on: {', '.join(releases)}"
    if not match.known.records:
        yield "releases: not run; the ledger has no record of it"
    elif torch:
        is_refused = "refused" in match.known.outcomes_on(torch)
        other = "it is refused there" if is_refused else "not known"
        state = {True: "it reproduces there", False: "it passes there", None: other}
        others = {str(r.release) for r in match.known.answering(torch)} - {without_label(torch)}
        source = f", going by {', '.join(sorted(others))}" if others else ""
        yield f"torch {torch}: {state[match.reproduces_on_torch]}{source}"
    yield from _remedies(match)
    yield _more(match)


def _brief(match: Match) -> Iterator[str]:
    yield f"why: {match.evidence.why}"
    if is_common(match.header):  # A rare failure's remedy would most likely mislead.
        yield from _remedies(match)
    yield _more(match)


def _remedies(match: Match) -> Iterator[str]:
    for remedy in match.header.remedy:
        unproven = "" if match.known.remedy_passes_on(remedy.key) else " (not yet seen to pass)"
        yield f"remedy{unproven}: {remedy.summary}"
    if not match.header.remedy:
        yield "remedy: none known"


def _more(match: Match) -> str:
    return f"more: {shlex.join(['repro', 'show', *_arguments_to_show(match)])}"


def _arguments_to_show(match: Match) -> list[str]:
    file = match.file
    if file.root == default_catalogue().absolute():
        return [file.name]
    return [file.name, "bundled"] if file.root == bundled_catalogue() else [shown(file.path)]
