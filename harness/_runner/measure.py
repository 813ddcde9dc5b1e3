"""Measuring one repro: make the attempts that the rules ask for, until they ask for none."""

import shutil
from dataclasses import replace
from pathlib import Path

from harness._base.errors import BrokenEnvironment
from harness._catalogue.header import Header
from harness._catalogue.repro import Repro
from harness._environments.interpreter import Interpreter
from harness._launch.job import Job, job_for
from harness._launch.scratch import scratch_folder
from harness._rules.attempts import Attempt, Attempts
from harness._rules.handoffs import handoffs_to_make
from harness._rules.measurement import Measurement
from harness._rules.state import ReproState
from harness._rules.steps import Step, next_step
from harness._runner.executor import Executor
from harness._store.run_folder import RunFolder


def measure(
    state: ReproState, measurement: Measurement, executor: Executor, folder: RunFolder
) -> ReproState:
    """Add an environment, and confirm its flips on both sides where those still exist."""
    earlier = [name for name, each in state.measurements.items() if shutil.which(each.python or "")]
    environments = list(dict.fromkeys([measurement.environment, *earlier]))
    state = state.plus(measurement)
    versions = state.repro.versions_if_unedited()
    while step := next_step(state, environments):
        measurement = state.measurements[step.environment]
        attempt = _attempt(state, step, executor)
        if versions != state.repro.versions_now():
            attempt = attempt.without_answer("it was edited during the run; run it again")
        so_far = measurement.attempts_at(step.remedy)
        if attempt.outcome not in so_far.evidence and not (attempt.is_late and so_far.late):
            attempt = _with_saved_logs(attempt, state.repro, step, folder)
        state = state.plus(measurement.plus(attempt, step.remedy))
    return state


def new_measurement(
    state: ReproState, environment: str, interpreter: Interpreter | BrokenEnvironment
) -> Measurement:
    """Return a measurement with no attempts yet, or one that says why there can be none."""
    repro, header = state.repro, state.repro.header
    if repro.invalid or isinstance(interpreter, BrokenEnvironment):
        return Measurement.unanswered(environment, repro.invalid or str(interpreter))
    unmet = interpreter.unmet_requirement(header)
    return Measurement(
        environment=environment,
        trial=Attempts.not_made("skipped", unmet) if unmet else Attempts(),
        fingerprint=repro.fingerprint,
        platform=interpreter.platform_for(header),
        build=interpreter.build_for(header),
        python=interpreter.executable,
        facts=interpreter.facts,
        is_out_of_bounds=bool(unmet) and not header.admits(interpreter.torch),
    ).with_prior(state.records)


def measure_handoffs(state: ReproState, executor: Executor, folder: RunFolder) -> ReproState:
    """Write on one side of each upgrade and read on the other, where both sides are at hand."""
    for handoff in handoffs_to_make(state):
        pythons = [state.measurements[side].python for side in handoff.handoff or ()]
        if not all(pythons):  # One side ran in another part, so this is left to the merge.
            continue
        if all(shutil.which(str(python)) for python in pythons):
            state = measure(state, handoff, executor, folder)
        else:
            state = state.plus(handoff.without_answer("one side was removed; run without --free"))
    return state


def _attempt(state: ReproState, step: Step, executor: Executor) -> Attempt:
    header = state.repro.header
    job = job_for(state.repro.file.path, header, step.remedy)

    def run(environment: str, job: Job, judged_by: Header | None) -> Attempt:
        python = str(state.measurements[environment].python)
        if step.only_for_seeds and not state.repro.needs_fresh and not header.handoff:
            earlier = state.measurements[environment].trial.with_new_seeds
            return executor.attempt_with_new_seeds(python, job, judged_by, earlier=earlier)
        return executor.attempt(python, job, judged_by, fresh=step.fresh or state.repro.needs_fresh)

    pair = state.measurements[step.environment].handoff
    if not header.handoff or not pair:
        return run(step.environment, job, header)
    writer, reader = pair
    with scratch_folder() as folder:
        write, read = (
            replace(job, args=(*half, *job.args), directory=folder)
            for half in (header.handoff.write, header.handoff.read)
        )
        written = run(writer, write, None)
        # A failure after the last line may be a teardown race, so the files are still read.
        if written.outcome == "passes" or written.is_late:
            return run(reader, read, header)
    if written.outcome == "skipped":
        return written
    return written.without_answer(
        f"nothing to read, as writing failed on {writer}: {written.reason}"
    )


def _with_saved_logs(attempt: Attempt, repro: Repro, step: Step, folder: RunFolder) -> Attempt:
    remedy = f"remedy-{repro.header.remedy.index(step.remedy) + 1}-" if step.remedy else ""
    below = Path(step.environment, repro.name, f"{remedy}{attempt.outcome}")
    logs = folder.save_logs(below, attempt.observation)
    return replace(attempt, evidence=attempt.evidence.with_logs(logs))
