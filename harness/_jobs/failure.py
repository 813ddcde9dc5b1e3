"""A job's crash or hang in words, and as a report that the catalogue can be matched with."""

from dataclasses import replace
from pathlib import Path

from harness._jobs.rules.runs import JobRun
from harness._logs.reader import read_report
from harness._logs.report import Cause, Failure, Report
from harness._rules.diagnosis import describe_failure, diagnose, name_ranks, one_line, where
from harness._rules.observation import Observation, Rank
from harness._rules.peer_errors import peer_error


def explain(run: JobRun, log: Path, when: str = "") -> tuple[list[str], Report]:
    """Return a summary with its details, and the report."""
    report = read_report([log])
    cause = report.cause
    when = when or (f"after step {run.steps}" if run.steps else "before its first step")
    # A rank's own error comes first: a launcher may leave its peers waiting.
    own = [
        each
        for each in run.processes
        if each.raised and not peer_error(each.raised.message, each.raised.types[0])
    ]
    if run.end == "hung" and not own:
        return _hang(run, report, when)
    if cause and cause.signal and not own:
        who = name_ranks(cause.ranks) if cause.ranks else "a rank"
        stack = tuple(frame for frame in cause.stack if "/_repro_agent/" not in frame.file)
        return [f"{when}, {who} died of {cause.signal} {where(stack)}".strip()], report
    for process in own[:1]:
        assert process.raised
        chain, stack = (process.raised,), process.raised.stack
        failure = Failure(one_line(process.raised.message), chain, is_cause=True)
        report = replace(report, failures=(*report.failures, failure))
        # The parent of mp.spawn only repeats what its child raised.
        if not process.raised.types[0].startswith("Process") or not (cause and cause.type):
            rank = Rank(process.rank, "raised", chain=chain)
            return [f"{when}, {describe_failure(rank)}", where(stack)], report
    if cause and cause.type:
        who = name_ranks(cause.ranks) if cause.ranks else "a rank"
        stack = tuple(frame for frame in cause.stack if "/_repro_agent/" not in frame.file)
        summary = f"{who} raised {cause.type}: {one_line(cause.message or '')}"
        return [f"{when}, {summary}", where(stack)], report
    last = one_line(run.output.strip().rpartition("\n")[2])
    ending = f"exited with status {run.status}" if run.status else "lost a rank"
    return [f"{when}, it {ending}{f': {last}' * bool(last)}"], report


def _hang(run: JobRun, report: Report, when: str) -> tuple[list[str], Report]:
    processes = run.trainers or run.processes
    ranks = tuple(
        Rank(
            each.rank,
            "finished" if each.has_ended else "hung",
            "exit" if each.has_ended else "run",
            stack=each.stack,
            collectives=each.collectives,
        )
        for each in processes
    )
    if all(each.has_ended for each in processes):
        return [f"{when}, it hung once its ranks had ended"], report
    diagnosis = diagnose(Observation(ranks))
    stuck = tuple(Failure("", stack=rank.stack, is_cause=True) for rank in ranks if rank.stack)
    report = replace(report, cause=Cause(hang=True), failures=stuck)
    return [f"{when}, it {diagnosis.summary}", *diagnosis.details], report
