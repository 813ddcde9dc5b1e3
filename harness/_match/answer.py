"""The answer of `repro match`, in words and as JSON."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from harness._base.files import shown
from harness._base.terminal import say
from harness._base.versions import without_label
from harness._base.words import Colour
from harness._catalogue.discovery import bundled_catalogue, default_catalogue
from harness._logs.report import Cause, Report, StoppedBy
from harness._match.evidence import Confidence
from harness._match.matches import Match, Matches
from harness._match.messages import name_that_torch_lacks, shows_damaged_file
from harness._match.search import cut
from harness._match.weighing import is_common
from harness._rules.diagnosis import name_ranks
from harness._rules.result import FORMAT

_MAX_SHOWN = 5
_ONLY_QUOTED = "the text has no exception, signal or exit status"
_COLOURS: dict[Confidence, Colour] = {Confidence.HIGH: "green", Confidence.MEDIUM: "yellow"}
_MAX_FILES_NAMED = 10
_LOAD_REFUSED = re.compile(r".*?Weights only load failed\.")
_STOPS: dict[StoppedBy, str] = {
    "memory": "{who_was} killed for running out of host memory ({signal})",
    "time limit": "the job reached its time limit, and the scheduler stopped it ({signal})",
    "preemption": "the scheduler preempted or requeued the job ({signal})",
    "node failure": "a node failed, and the scheduler stopped the job ({signal})",
    "cancellation": "the job was cancelled from outside ({signal})",
    "signal to launcher": "the launcher got {signal} from outside, and passed it on",
}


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


def headline(cause: Cause | None) -> str:
    """Return the cause in one line."""
    if cause is None:
        return "the text shows no failure"
    who = name_ranks(cause.ranks) if cause.ranks else "a rank"
    if cause.stopped_by:
        killed = f"{who} were" if len(cause.ranks or ()) > 1 else f"{who} was"
        who_was = killed if cause.ranks else "a process was"
        return _STOPS[cause.stopped_by].format(who_was=who_was, signal=cause.signal or "a signal")
    if cause.vanished:
        return f"{who if cause.ranks else 'a worker'} died, and the text does not say why"
    if cause.secondhand and not cause.ranks:
        return f"not in the text, which shows only {'a timeout' if cause.hang else 'a lost peer'}"
    if cause.secondhand:
        return f"{who} {'kept the others waiting' if cause.hang else 'went away'} (inferred)"
    if cause.type:
        return f"{who} raised {cause.type}"
    if cause.signal:
        return f"{who} died of {cause.signal}"
    if cause.hang:
        return "a hang"
    if cause.status is not None:
        return f"{who} exited with status {cause.status}"
    if cause.reason or cause.ranks:
        return f"{who} logged an error"
    return "not in the text, which shows only this"


def circumstances(report: Report) -> Iterator[str]:
    """Yield the lines that go below the headline."""
    cause = report.cause or Cause()
    # The reason stands for the second line, which is mostly advice.
    lines = [cut(line) for line in (cause.message or "").splitlines()[: 1 if cause.reason else 2]]
    refusal = _LOAD_REFUSED.match(cause.message or "")
    if refusal and (cause.reason or shows_damaged_file(report)):
        lines = [refusal[0]]  # torch goes on to advise weights_only=False, whatever the file is.
    yield from lines
    if cause.reason and not any(cause.reason.strip() in line for line in lines):
        yield cut(cause.reason if cause.stopped_by else f"because: {cause.reason}")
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
    yield from _notes(report)


def _notes(report: Report) -> Iterator[str]:
    if shows_damaged_file(report):
        yield (
            "note: the file is cut short or is no checkpoint (a Git LFS pointer, an HTML page), "
            "so no option of torch.load can help; fetch or save it again"
        )
    if name := name_that_torch_lacks(report):
        yield (
            f"note: this torch has no {name}. 'repro upgrade FROM TO --for PATH' finds every name "
            "that an upgrade takes from your code"
        )
    if report.abridged:
        yield "note: the log has too many errors to read them all, so ranks may be missing"
    if report.not_read:
        yield "note: the cause may be in a file that was not read:"
        yield from (f"  {why}" for why in report.not_read[:_MAX_FILES_NAMED])
    if more := len(report.not_read[_MAX_FILES_NAMED:]):
        yield f"  and {more} more"
