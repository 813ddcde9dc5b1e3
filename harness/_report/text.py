"""One result in words."""

from harness._base.terminal import Colour, printable
from harness._rules.result import Result
from harness._rules.verdict import Verdict

COLOURS: dict[Verdict, Colour] = {
    "regressed": "red",
    "reproduces": "yellow",
    "fixed": "green",
    "unaffected": None,
    "unproven": None,
    "flaky": "red",
    "changed": "yellow",
    "skipped": "bright_black",
    "error": "red",
}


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


def remedy_lines(result: Result) -> list[str]:
    return [
        f"remedy (passes): {remedy.summary}"
        if remedy.outcome == "passes"
        else f"remedy (does not pass): {remedy.summary}: {remedy.reason}"
        for remedy in result.remedies
    ]


def explain(result: Result) -> str:
    """All that is needed to act on it."""
    logs = [rank.log.rpartition("/")[0] for rank in result.ranks[:1] if rank.log]
    lines = [
        *filter(None, [result.title, result.change_reason]),
        *what_happened(result),
        *remedy_lines(result),
        *(f"logs: {folder}" for folder in logs),
    ]
    return printable("\n    ".join([headline(result), *lines]))
