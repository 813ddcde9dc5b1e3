"""`repro diagnose`: run any torchrun script once, and explain how it failed."""

import json
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from harness._base.errors import UsageError
from harness._base.files import check_writable
from harness._base.terminal import say
from harness._catalogue.discovery import shown
from harness._environments.interpreter import given_interpreter
from harness._launch.job import Job
from harness._launch.launcher import Launcher
from harness._launch.slots import Slots
from harness._rules.attempts import evidence_of
from harness._rules.observation import Observation
from harness._rules.outcome import Outcome, outcome_of
from harness._rules.result import FORMAT
from harness._store.run_folder import RunFolder

# With no symptom, any failure `reproduces`.
_STATUS: dict[Outcome, int] = {"passes": 0, "reproduces": 1}


def diagnose(
    script: Path,
    args: Sequence[str],
    *,
    ranks: int,
    python: str | None,
    timeout: float,
    stall: float,
    json_file: Path | None,
) -> int:
    if not script.is_file():
        raise UsageError(f"{script}: no such file; give the script as you would to torchrun")
    executable = given_interpreter(python or sys.executable)
    if json_file:
        check_writable(json_file)

    def is_decided(observation: Observation) -> bool:
        return bool(observation.failures) or observation.blocked_seconds >= stall

    folder = RunFolder.create()
    job = Job(
        script.absolute(), ranks, timeout, is_decided, args=tuple(args), gpus=True, in_place=True
    )
    say(f"Running {script} on {ranks} rank{'s' * (ranks > 1)}; a stall of {stall:g} s is a hang.")
    cancelled = threading.Event()
    observation = (
        Launcher(executable, Slots(1, cancelled), cancelled).launch(job, fresh=True).observation
    )
    outcome = outcome_of(observation, symptoms=())
    evidence = evidence_of(observation, outcome, folder.save_logs(Path(), observation))
    say(evidence.reason, "green" if outcome == "passes" else "red", bold=True)
    for line in (*(evidence.diagnosis.details if evidence.diagnosis else ()), *evidence.notes):
        say(f"    {line}")
    say(f"Logs: {shown(folder.path)}")
    if json_file:
        document = {"format": FORMAT, **evidence.model_dump(mode="json")}
        json_file.write_text(json.dumps(document, indent=1))
    return _STATUS.get(outcome, 3)
