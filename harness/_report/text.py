"""One result in words."""

from collections.abc import Iterable

from harness._base.words import Colour
from harness._rules.outcome import FAILURES
from harness._rules.result import Result
from harness._rules.verdict import Verdict

COLOURS: dict[Verdict, Colour] = {
    "regressed": "red",
    "reproduces": "yellow",
    "refused": "yellow",
    "fixed": "green",
    "unaffected": None,
    "unproven": None,
    "flaky": "red",
    "changed": "yellow",
    "skipped": "bright_black",
    "error": "red",
}
ALREADY_ON_CURRENT = "your current release has this failure too"
ONLY_OWN_REPROS = (
    "Only ./repros is covered. To add the bundled catalogue, give the paths 'repros bundled'"
)


def headline(result: Result) -> str:
    hits = f" in {result.hits} of {result.attempts}" if 0 < result.hits < result.attempts else ""
    news = f", {result.change}" if result.change in ("worse", "better", "missing") else ""
    return f"{result.repro} [{result.environment}] {result.verdict}{hits}{news}"


def what_happened(result: Result) -> list[str]:
    if result.outcome == "passes":
        return [f"note: {note}" for note in result.notes]
    return [
        result.reason,
        *(result.diagnosis.details if result.diagnosis else ()),
        *(f"note: {note}" for note in result.notes),
    ]


def notes_of(results: Iterable[Result]) -> list[str]:
    return [f"{r.repro} [{r.environment}]: {note}" for r in results for note in r.notes]


def remedy_lines(result: Result) -> list[str]:
    return [
        f"remedy (passes): {remedy.summary}"
        if remedy.outcome == "passes"
        else f"remedy (does not pass): {remedy.summary}: {remedy.reason}"
        for remedy in result.remedies
    ]


def with_both_builds(result: Result) -> str:
    """Say what the outcome was and is now, and on which builds."""
    now = f"'{result.outcome}'" + (f" on torch {result.torch}" if result.torch else "")
    return f"{result.change_reason}; now {now}" if result.change_reason else now


def on_current(result: Result) -> list[str]:
    """Say so if the team's current release has a failure already."""
    is_shared = result.outcome in FAILURES and result.outcome == result.outcome_on_current
    return [ALREADY_ON_CURRENT] if is_shared and not result.handoff else []


def attempts_in_words(result: Result) -> str:
    if result.verdict == "flaky":
        return f"flaky: {'; '.join(result.notes)}"
    if result.outcome in ("passes", "reproduces"):
        count = f"{result.hits or result.attempts} of {result.attempts} attempts"
        return "; note: ".join([f"{result.outcome} in {count}", *result.notes])
    return f"{result.outcome}: {result.reason}"
