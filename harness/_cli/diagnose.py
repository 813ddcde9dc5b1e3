"""`repro diagnose`."""

import re
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from harness._base.errors import FINE, NO_ANSWER, PROBLEM, UsageError
from harness._base.files import check_writable, shown, write_output
from harness._base.terminal import say
from harness._base.words import counted
from harness._catalogue.header import MAX_RANKS
from harness._cli._options import JsonFile
from harness._environments.interpreter import given_interpreter
from harness._jobs.diagnosing import diagnose_command, diagnose_script, known_failures
from harness._launch.job import Job
from harness._rules.observation import Observation
from harness._rules.outcome import Outcome, has_failed_or_stalled
from harness._rules.result import FORMAT
from harness._store.run_folder import RunFolder

# With no symptom, any failure `reproduces`.
_STATUS: dict[Outcome, int] = {"passes": FINE, "reproduces": PROBLEM}


def _replaces_script(context: Context, value: str | None) -> str | None:
    """Let SCRIPT be left out if this option is given."""
    if value is not None:
        context.default_map = {"script": ""}
    return value


_InPlaceOfScript = partial(Option, callback=_replaces_script, is_eager=True)


def command(
    context: Context,
    script: Annotated[str, Argument(help="Any script that torchrun can run. Or give -m or --job.")],
    args: Annotated[list[str] | None, Argument(help="Its arguments, after --.")] = None,
    module: Annotated[
        str | None,
        _InPlaceOfScript("-m", "--module", metavar="MODULE", help="Run it as python -m does."),
    ] = None,
    job: Annotated[
        str | None,
        _InPlaceOfScript(metavar="COMMAND", help="Run a command that starts its own ranks."),
    ] = None,
    ranks: Annotated[
        int, Option("-n", "--ranks", min=1, max=MAX_RANKS, help="Processes to start.")
    ] = 2,
    python: Annotated[
        str | None, Option(metavar="EXE", help="Default: this interpreter; for --job, PATH's.")
    ] = None,
    timeout: Annotated[float, Option(min=0, help="Seconds that it may run.")] = 600,
    stall: Annotated[float, Option(min=0, help="Seconds of standstill that are a hang.")] = 10,
    json: JsonFile = None,
) -> int:
    """Run a script or a launch command once, and say which rank failed first or where each hangs.

    Exit status: 0 it ran to its end, 1 it failed or hung, 2 bad usage, 3 no answer.
    """
    _check_what_to_run(context, script, module, job)
    if job:
        python = python or shutil.which("python") or shutil.which("python3")
    executable = given_interpreter(python or sys.executable)
    check_writable(json)
    folder = RunFolder.create()
    what = job or f"{module or script} on {counted(ranks, 'rank')}"
    say(f"Running {what}; a stall of {stall:g} s is a hang.")
    if job:
        found = diagnose_command(job, executable, folder, timeout=timeout, stall=stall)
    else:
        words = tuple(args or ())
        if module and (script or args):  # With -m, the word in SCRIPT's place is an argument too.
            words = (script, *words)
        launch = Job(
            Path(module or script).absolute(),
            ranks,
            timeout,
            partial(has_failed_or_stalled, seconds=stall),
            judges_progress=True,
            module=module,
            args=words,
            gpus=True,
            in_place=True,
        )
        found = diagnose_script(launch, executable, folder)
    outcome, evidence, observation = found
    if module:
        _refuse_a_missing_module(module, observation)
    say(evidence.reason, "green" if outcome == "passes" else "red", bold=True)
    torch = observation.torch if outcome == "reproduces" else None
    names, known = known_failures(folder, executable, torch) if torch else ([], [])
    details = evidence.diagnosis.details if evidence.diagnosis else ()
    for line in (*details, *evidence.notes, *known):
        say(f"    {line}")
    say(f"Logs: {shown(folder.path)}")
    write_output(json, {"format": FORMAT, **evidence.model_dump(mode="json"), "matches": names})
    return _STATUS.get(outcome, NO_ANSWER)


def _check_what_to_run(context: Context, script: str, module: str | None, job: str | None) -> None:
    if job is not None:
        source = context.get_parameter_source("ranks")
        if script or module or not job.strip() or (source and source.name != "DEFAULT"):
            raise UsageError(
                "--job takes one whole command in quotes, with no SCRIPT, -m or -n beside it"
            )
    elif module is not None:
        if not all(map(str.isidentifier, module.replace("-", "_").split("."))):
            raise UsageError(f"-m {module}: give a module's dotted name, such as package.train")
    elif not Path(script).is_file():
        raise UsageError(f"{script}: no such file; give a script, -m MODULE or --job COMMAND")


def _refuse_a_missing_module(module: str, observation: Observation) -> None:
    for error in (link for rank in observation.failures[:1] for link in rank.chain[:1]):
        missing = re.match(r"No module named '(.*)'", error.message)
        if missing and f"{module}.__main__.".startswith(f"{missing[1]}."):
            raise UsageError(f"-m {module}: {error.message}; run from the folder that holds it")
