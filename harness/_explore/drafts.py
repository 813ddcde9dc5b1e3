"""A finding as a draft repro."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness._authoring.draft import Body, Draft
from harness._authoring.draft_files import save_draft, with_triggers
from harness._authoring.patterns import escaped
from harness._authoring.redaction import Redactor
from harness._authoring.review import TODO
from harness._authoring.symptoms import symptom_of_run
from harness._base.syntax import parse
from harness._catalogue.header import Symptom
from harness._environments.interpreter import Interpreter
from harness._explore.ranks import HANG_SECONDS
from harness._explore.rules import FoundFailure, Trial
from harness._explore.script import READ, WRITE, complaint, script_of
from harness._explore.wording import VERBS, short_name, summary_of
from harness._launch.job import Job
from harness._launch.scratch import scratch_folder
from harness._rules.attempts import Attempt
from harness._rules.outcome import has_failed_or_stalled, holding_symptom
from harness._runner.executor import Executor


def run_across(
    executor: Executor, writer: str, reader: str, job: Job, halves: Sequence[Sequence[str]]
) -> Attempt:
    """Run a handoff's halves in one folder, and return the first attempt to fail, or the last."""
    with scratch_folder() as folder:
        for python, args in zip((writer, reader), halves, strict=True):
            half = replace(job, args=tuple(args), directory=folder)
            if (attempt := executor.attempt(python, half, fresh=False)).outcome != "passes":
                break
    return attempt


def run_script(executor: Executor, pythons: Sequence[str], trial: Trial, path: Path) -> Attempt:
    """Write a case as a plain script, and run the script on TO."""
    path.write_text(script_of(trial.call, trial.case), encoding="utf-8")
    is_decided = partial(has_failed_or_stalled, seconds=HANG_SECONDS)
    job = Job(path, trial.case.ranks, trial.case.timeout, is_decided)
    if trial.case.handoff:
        return run_across(executor, pythons[0], pythons[1], job, ([WRITE], [READ]))
    return executor.attempt(pythons[1], job, fresh=False)


def symptom_in(attempt: Attempt, trial: Trial) -> Symptom | None:
    """Return the symptom of a script's failure. A handoff has none: it passes on one release."""
    if trial.case.handoff:
        return None
    wrong = Symptom(raises="AssertionError", match=escaped(complaint(trial.call, trial.case)))
    if holding_symptom(attempt.observation, [wrong]):
        return wrong
    # gloo can spin while it waits, and such a rank is stopped instead of hung.
    ranks = attempt.observation.ranks
    waiting = tuple(replace(r, end="hung") if r.end == "stopped" else r for r in ranks)
    script = script_of(trial.call, trial.case)
    symptom = symptom_of_run(replace(attempt.observation, ranks=waiting), script, Redactor())
    if not symptom.hangs or waiting == ranks:
        return symptom
    also = tuple(part.model_copy(update={"busy": True}) for part in symptom.also)
    return symptom.model_copy(update={"busy": True, "also": also})


def write_draft(
    finding: FoundFailure,
    symptom: Symptom | None,
    attempts: int,
    sides: Sequence[Interpreter],
    folder: Path,
) -> Path:
    """Write a finding's repro, and return its path. No other file is overwritten."""
    trial, (old, new) = finding.trial, sides
    source = script_of(trial.call, trial.case)
    what = (
        f"This {VERBS[trial.before.outcome]} on torch {old.torch}, and "
        f"{VERBS[trial.after.outcome]} on {new.torch}"
    )
    what += ", though not every time." if attempts > 1 else "."
    if others := ", ".join(map(short_name, finding.calls[1:])):
        what += f" The same happens with {others}."
    draft = Draft(
        title=summary_of(trial),
        symptom=symptom,
        ranks=trial.case.ranks,
        timeout=trial.case.timeout if symptom and symptom.busy else None,
        attempts=attempts if attempts > 1 else None,
        prose=[what, f"{TODO}: explain the cause, and add a remedy and a source to the header."],
        body=Body(source, parse(source)),
        packages=["numpy"] if "numpy" in old.packages and "numpy" in new.packages else [],
        handoff={"write": [WRITE], "read": [READ]} if trial.case.handoff else {},
    )
    uses = trial.case.uses
    text = with_triggers(draft, [[(call, *uses) for call in finding.calls], [uses] if uses else []])
    return save_draft(text, [short_name(trial.call), *trial.case.traits], folder)
