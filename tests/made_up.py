"""Made-up states and run folders, for cases that a real run cannot give quickly."""

import os
import time
from pathlib import Path

from harness._base.options import Options
from harness._catalogue.repro import Repro, ReproFile
from harness._pipeline.checker import Checker
from harness._pipeline.conclusion import Finished, conclude
from harness._pipeline.matrix import find_matrix
from harness._pipeline.plan import Plan
from harness._report.progress import Progress
from harness._rules.attempts import Attempt, Attempts, Evidence, RankSummary, Tally
from harness._rules.baseline import Baseline
from harness._rules.judge import result_of
from harness._rules.measurement import Measurement
from harness._rules.observation import Observation
from harness._rules.policy import Policy
from harness._rules.records import Build, BuildOutcome, Records
from harness._rules.result import Results
from harness._rules.state import ReproState
from harness._rules.steps import next_step
from harness._runner.run import Setup
from harness._store.records import RecordStore
from harness._store.run_folder import RunFolder
from tests.support import PLATFORM

OUTCOMES = {"r": "reproduces", "p": "passes", "d": "differs", "s": "skipped", "e": "error"}


def folder_of(project, name):
    return RunFolder(project.folder / ".repro" / "runs" / name)


def attempt_with(outcome, *, fresh, signal=None):
    """Return an attempt. The outcome "late" is an undeclared failure after the last line."""
    ranks = (RankSummary(rank=0, end="signalled" if signal else "finished", signal=signal),)
    evidence, is_late = Evidence(reason="made up", ranks=ranks), outcome == "late"
    return Attempt("differs" if is_late else outcome, Observation(()), fresh, evidence, 0, is_late)


def repro_with(header, name="a"):
    """Return a repro that has no file. Its fingerprint is "now"."""
    file = ReproFile(Path(f"/repros/{name}.py"), Path("/repros"))
    return Repro(file, f"{name}.py", header, fingerprint="now")


def state_with(header, ledger, policy=None):
    """Return a repro's state before a run, given its records by environment."""
    recorded = {(PLATFORM, environment) for environment in ledger}
    records = Records("now", {PLATFORM: ledger}, recorded)
    return ReproState(repro_with(header), records, policy or Policy())


def unmeasured(state, environment, torch=None, **fields):
    build = Build(torch=torch or environment, python="3.11.0")
    fields = {"trial": Attempts(), "fingerprint": "now", "platform": PLATFORM, **fields}
    return Measurement(environment=environment, build=build, **fields).with_prior(state.records)


def measured_as_asked(state, outcome_of_step, environments=None):
    """Make the attempts that the rules ask for, with the outcomes that the function gives."""
    for _ in range(2000):
        if not (step := next_step(state, environments or state.measurements)):
            return state
        attempt = attempt_with(outcome_of_step(step), fresh=step.fresh)
        state = state.plus(state.measurements[step.environment].plus(attempt, step.remedy))
    raise AssertionError("the attempts never end")


def save(project, run, repro, environment, outcome, *, was=None, log="", torch=None, **fields):
    """Save one result in a run folder. `was` is the outcome of its reference, an earlier build."""
    folder = folder_of(project, run)
    file = ReproFile(project.catalogue / f"{repro}.py", project.catalogue)
    script = file.read()
    path = folder.path / environment / repro / outcome / "rank-0.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(log)
    rank = RankSummary(rank=0, end="finished", log=str(path))
    count = 5 if outcome == "passes" and was else 1
    here = Measurement(
        environment=environment,
        trial=Attempts(
            fresh=Tally(**{outcome: count}),
            evidence={outcome: Evidence(reason=outcome, ranks=(rank,))},
        ),
        fingerprint=script.fingerprint,
        platform=PLATFORM,
        build=Build(torch=torch or environment, python="3.11.0"),
    ).with_prior(RecordStore().records_for(script))
    old = was and BuildOutcome(
        outcome=was, build=Build(torch="1.0", python="3"), hits=0, attempts=1
    )
    baseline = Baseline(before=(old,), reference=old) if old else Baseline()
    result = result_of(script, here, baseline, Policy()).model_copy(update=fields)
    folder.save(result, here)
    return result


def plan_of(repros, options, matrix):
    return Plan(Setup((), options, matrix.policy(options), Progress()), repros, matrix=matrix)


def finish(project, run, *, interrupted=False):
    """End a run whose results are saved, as a command would."""
    folder, options = folder_of(project, run), Options(nightly=run.startswith("nightly-"))
    matrix = find_matrix(None, project.folder)
    plan = plan_of((), options, matrix)
    saved = tuple(result for result, _ in folder.saved())
    results = Results(current=matrix.current, interrupted=interrupted, results=saved)
    conclude(plan, Finished(folder, results, Checker(plan, folder)))


def nights(project, environment, **strips):
    """Save nightly runs. Each repro has a letter of OUTCOMES for each night, or - if not run."""
    for day, letters in enumerate(zip(*strips.values(), strict=True), start=1):
        run = f"nightly-202601{day:02}-030000"
        for repro, letter in zip(strips, letters, strict=True):
            if letter != "-":
                save(project, run, repro, environment, OUTCOMES[letter], torch=f"3.0.dev{day}")
        finish(project, run)


def age(folder, days):
    when = time.time() - days * 86_400
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (when, when))
