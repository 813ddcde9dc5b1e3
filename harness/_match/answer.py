"""The answer of `repro match`, in words and as JSON."""

import shlex
from collections.abc import Iterator
from typing import Any

from harness._base.files import shown
from harness._base.terminal import Colour, say
from harness._catalogue.discovery import bundled_catalogue, default_catalogue
from harness._logs.report import Cause, Report
from harness._match.evidence import Confidence, cut
from harness._match.matches import Match, Matches
from harness._rules.diagnosis import name_ranks
from harness._rules.result import FORMAT

_MAX_SHOWN = 5
_COLOURS: dict[Confidence, Colour] = {Confidence.HIGH: "green", Confidence.MEDIUM: "yellow"}


def print_matches(report: Report, matches: Matches) -> None:
    say(f"Cause: {_cause(report.cause)}", bold=True)
    for line in _circumstances(report):
        say(f"    {line}")
    if not any(match.evidence.confidence > Confidence.LOW for match in matches.found):
        weak = " fits well. These share something with it:" if matches.found else " fits."
        say(f"\nNo known failure{weak}")
    for match in matches.found[:_MAX_SHOWN]:
        confidence = match.evidence.confidence
        headline = f"\n{match.file.name} [{confidence}] {match.header.title}"
        say(headline, _COLOURS.get(confidence), bold=True)
        for line in _details(match, report.torch):
            say(f"    {line}")
    if rest := matches.found[_MAX_SHOWN:]:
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
            "ranks": cause.ranks,
            "secondhand": cause.secondhand,
            "stack": [frame._asdict() for frame in cause.stack] or None,
        },
        "collateral_ranks": report.collateral_ranks,
        "world_size": report.world_size,
        "env": dict(report.env) or None,
        "has_script": report.script is not None,
        "abridged": report.abridged,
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


def _cause(cause: Cause | None) -> str:
    if cause is None:
        return "the text shows no failure"
    who = name_ranks(cause.ranks) if cause.ranks else "a rank"
    if cause.secondhand and not cause.ranks:
        return f"not in the text, which shows only {'a timeout' if cause.hang else 'a lost peer'}"
    if cause.secondhand:
        return f"{who} {'kept the others waiting' if cause.hang else 'went away'} (inferred)"
    if cause.type:
        return f"{who} raised {cause.type}"
    if cause.signal:
        return f"{who} died of {cause.signal}"
    return "a hang" if cause.hang else f"{who} exited with status {cause.status}"


def _circumstances(report: Report) -> Iterator[str]:
    cause = report.cause or Cause()
    yield from (cut(line) for line in (cause.message or "").splitlines()[:2])
    if cause.stack:
        yield cut(f"at {cause.stack[-1]}").rstrip(":")
    if report.collateral_ranks:
        yield f"collateral: {name_ranks(report.collateral_ranks)}"
    facts = [
        report.torch and f"torch {report.torch}",
        report.world_size and f"world size {report.world_size}",
        *(f"{name}={value}" for name, value in report.env.items()),
    ]
    if known := [str(fact) for fact in facts if fact]:
        yield ", ".join(known)
    if report.abridged:
        yield "note: the log has too many errors to read them all, so ranks may be missing"


def _details(match: Match, torch: str | None) -> Iterator[str]:
    yield f"evidence: {match.evidence.line}"
    yield f"why: {match.evidence.why}"
    for outcome in ("reproduces", "refused", "passes"):
        if releases := match.known.releases(outcome):
            yield f"{outcome} on: {', '.join(releases)}"
    if not match.known.records:
        yield "releases: not run; the ledger has no record of it"
    elif torch:
        other = (
            "it is refused there" if "refused" in match.known.outcomes_on(torch) else "not known"
        )
        state = {True: "it reproduces there", False: "it passes there", None: other}
        yield f"torch {torch}: {state[match.reproduces_on_torch]}"
    for remedy in match.header.remedy:
        unproven = "" if match.known.remedy_passes_on(remedy.key) else " (not yet seen to pass)"
        yield f"remedy{unproven}: {remedy.summary}"
    if not match.header.remedy:
        yield "remedy: none known"
    yield f"more: {shlex.join(['repro', 'show', *_arguments_to_show(match)])}"


def _arguments_to_show(match: Match) -> list[str]:
    file = match.file
    if file.root == default_catalogue().absolute():
        return [file.name]
    return [file.name, "bundled"] if file.root == bundled_catalogue() else [shown(file.path)]
