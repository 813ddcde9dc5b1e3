"""The first lines of the answer: what failed, why, and what else the text tells."""

import re
from collections.abc import Iterator

from harness._logs.report import Cause, Report, StoppedBy
from harness._match.messages import shows_damaged_file
from harness._match.search import cut
from harness._rules.diagnosis import name_ranks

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
    if report.abridged:
        yield "note: the log has too many errors to read them all, so ranks may be missing"
    if report.not_read:
        yield "note: the cause may be in a file that was not read:"
        yield from (f"  {why}" for why in report.not_read[:_MAX_FILES_NAMED])
    if more := len(report.not_read[_MAX_FILES_NAMED:]):
        yield f"  and {more} more, which --json lists"
