"""`repro diagnose`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness._base.errors import FINE, NO_ANSWER, PROBLEM, UsageError
from harness._base.files import check_writable, shown, write_output
from harness._base.terminal import say
from harness._base.words import counted
from harness._catalogue.header import MAX_RANKS
from harness._cli._options import JsonFile
from harness._environments.interpreter import given_interpreter
from harness._launch.job import Job
from harness._rules.outcome import Outcome, has_failed_or_stalled
from harness._rules.result import FORMAT
from harness._runner.executor import Executor
from harness._store.run_folder import RunFolder

# With no symptom, any failure `reproduces`.
_STATUS: dict[Outcome, int] = {"passes": FINE, "reproduces": PROBLEM}


def command(
    script: Annotated[Path, Argument(help="Any script that torchrun can run.")],
    args: Annotated[list[str] | None, Argument(help="Its arguments, after --.")] = None,
    ranks: Annotated[
        int, Option("-n", "--ranks", min=1, max=MAX_RANKS, help="Processes to start.")
    ] = 2,
    python: Annotated[str | None, Option(metavar="EXE", help="Default: this interpreter.")] = None,
    timeout: Annotated[float, Option(min=0, help="Seconds that it may run.")] = 600,
    stall: Annotated[float, Option(min=0, help="Seconds of standstill that are a hang.")] = 10,
    json: JsonFile = None,
) -> int:
    """Run a script once, and say which rank failed first or where each one hangs.

    Exit status: 0 it ran to its end, 1 it failed or hung, 2 bad usage, 3 no answer.
    """
    if not script.is_file():
        raise UsageError(f"{script}: no such file; give the script as you would to torchrun")
    executable = given_interpreter(python or sys.executable)
    check_writable(json)
    folder = RunFolder.create()
    job = Job(
        script.absolute(),
        ranks,
        timeout,
        partial(has_failed_or_stalled, seconds=stall),
        args=tuple(args or ()),
        gpus=True,
        in_place=True,
    )
    say(f"Running {script} on {counted(ranks, 'rank')}; a stall of {stall:g} s is a hang.")
    attempt = Executor(1).attempt_until_clear(executable, job, fresh=True, announce=say)
    outcome = attempt.outcome
    evidence = attempt.evidence.with_logs(folder.save_logs(Path(), attempt.observation))
    say(evidence.reason, "green" if outcome == "passes" else "red", bold=True)
    for line in (*(evidence.diagnosis.details if evidence.diagnosis else ()), *evidence.notes):
        say(f"    {line}")
    say(f"Logs: {shown(folder.path)}")
    write_output(json, {"format": FORMAT, **evidence.model_dump(mode="json")})
    return _STATUS.get(outcome, NO_ANSWER)
