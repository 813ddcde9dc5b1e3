"""One run of a script or a launch command for `repro diagnose`, and the repros that it is like."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness._base.terminal import say
from harness._catalogue.discovery import default_catalogue, find_repros
from harness._jobs.command import Command, run_command
from harness._jobs.failure import explain
from harness._jobs.observed import observation_of
from harness._jobs.rules.trust import Installation
from harness._launch.job import Job
from harness._logs.reader import read_report
from harness._match.known import KnownFailures
from harness._rules.attempts import Attempt, Evidence
from harness._rules.diagnosis import Diagnosis
from harness._rules.observation import Observation
from harness._rules.outcome import Outcome
from harness._runner.executor import Executor
from harness._store.run_folder import RunFolder


class Diagnosed(NamedTuple):
    outcome: Outcome  # With no symptom, any failure `reproduces`.
    evidence: Evidence
    observation: Observation


def diagnose_script(job: Job, python: str, folder: RunFolder) -> Diagnosed:
    attempt = Executor(1).attempt_until_clear(python, job, fresh=True, announce=say)
    evidence = attempt.evidence.with_logs(folder.save_logs(Path(), attempt.observation))
    return Diagnosed(attempt.outcome, evidence, attempt.observation)


def diagnose_command(
    text: str, python: str, folder: RunFolder, *, timeout: float, stall: float
) -> Diagnosed:
    """Run a command that starts its own ranks. Their output is one log, as a terminal shows it."""
    command = Command(
        text, python, Path.cwd(), {"diagnose": True}, timeout, stall, math.inf, only_watches=True
    )
    run = run_command(command, folder.path / "work", lambda steps: None)
    log = folder.path / "output.log"
    log.write_text(run.output, encoding="utf-8", errors="replace")
    cause = read_report([log]).cause
    observation = observation_of(run, cause)
    attempt = Attempt.of(observation, None, fresh=True)
    if run.end != "exited":
        folder.save_logs(Path(), observation)  # For where each rank stood.
    evidence = attempt.evidence.with_logs([str(log)] * len(observation.ranks))
    has_failed = run.status or run.end == "hung" or any(each.raised for each in run.processes)
    if attempt.outcome != "reproduces" and has_failed:  # But not in a rank.
        summary, *details = filter(None, explain(run, log, when="outside the ranks")[0])
        diagnosis = Diagnosis(summary=summary, details=tuple(details))
        evidence = evidence.model_copy(update={"reason": summary, "diagnosis": diagnosis})
        return Diagnosed("reproduces" if run.processes or cause else "error", evidence, observation)
    if attempt.outcome == "passes" and cause and (cause.type or cause.signal):
        note = f"its output shows a {cause.type or cause.signal} that ended no rank"
        evidence = evidence.model_copy(update={"notes": (*evidence.notes, note)})
    return Diagnosed(attempt.outcome, evidence, observation)


def known_failures(folder: RunFolder, python: str, torch: str) -> tuple[list[str], list[str]]:
    """Return the names of the repros that the logs fit, and the lines that describe them."""
    own = [file.read_even_if_invalid() for file in find_repros([default_catalogue()])]
    known, side = KnownFailures(own, (), None), Installation(torch, python, torch)
    report = replace(read_report([folder.path]), torch=torch)
    fitting = known.fitting(report, (), side)
    return [match.file.name for match in fitting], list(known.described(fitting, side))
