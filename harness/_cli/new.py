"""`repro new`."""

import ast
import importlib
import os
import re
import socket
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from harness._authoring import drafting
from harness._authoring.adapting import MOVED, adapt, uses_a_gpu, with_arguments
from harness._authoring.draft import TEMPLATE, Body
from harness._authoring.placement import CATALOGUE, path_for, write_new
from harness._authoring.redaction import Redactor
from harness._authoring.review import review, starts_ranks
from harness._authoring.runner import STALL_SECONDS, command_line, runner_for
from harness._authoring.symptoms import TOO_WIDE, cause_of, generic_match, is_placeholder
from harness._authoring.to_cpu import script_on_cpu
from harness._base.errors import FINE, NO_ANSWER, PROBLEM, UsageError
from harness._base.options import Options
from harness._base.syntax import NOT_PYTHON
from harness._base.terminal import say
from harness._base.words import counted
from harness._catalogue.discovery import find_repros
from harness._catalogue.header import MAX_RANKS, Header, Needs
from harness._catalogue.sniff import is_repro
from harness._cli._options import ONE_ENVIRONMENT, several, with_options
from harness._launch.job import Job, job_for
from harness._logs.reader import read_report
from harness._logs.report import Report
from harness._pipeline.matrix import find_matrix
from harness._report.catalogue import describe_symptom
from harness._rules.attempts import Attempt
from harness._rules.outcome import has_failed_or_stalled


def _takes_arguments(context: Context, script: Path | None) -> Path | None:
    context.allow_extra_args = script is not None
    return script


@with_options("matrix", **ONE_ENVIRONMENT)
def command(
    options: Options,
    context: Context,
    name: Annotated[str, Argument(metavar="AREA/NAME", help="Becomes repros/AREA/NAME.py.")],
    reports: Annotated[
        list[Path] | None,
        several(
            "REPORT", "A bug report, a log or a draft, or - for stdin. It is not run.", "--from"
        ),
    ] = None,
    from_script: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Run this script of yours, and see how it fails. Its arguments go after --.",
            callback=_takes_arguments,
        ),
    ] = None,
    ranks: Annotated[
        int | None,
        Option("-n", "--ranks", min=1, max=MAX_RANKS, help="Default: as reported, else 1 or 2."),
    ] = None,
    timeout: Annotated[
        int | None,
        Option(metavar="SECONDS", min=1, max=86_400, help="For --from-script. Default: 60."),
    ] = None,
    gpu: Annotated[
        bool | None,
        Option(
            "--gpu/--cpu", help="Keep cuda and nccl, or move to cpu and gloo.", show_default=False
        ),
    ] = None,
) -> int:
    """Write a new repro: from a report, from a script that fails, or else a working template.

    Exit status: 0 written, 1 the script did not fail, 2 bad usage, 3 it gave no answer.
    """
    if reports and from_script:
        raise UsageError("give --from or --from-script, not both")
    if timeout and not from_script:
        raise UsageError("--timeout goes with --from-script")
    if (ranks or gpu is not None) and not (reports or from_script):
        given = "--ranks" if ranks else "--gpu" if gpu else "--cpu"
        raise UsageError(f"{given} goes with --from or --from-script")
    path = path_for(name)
    if from_script:
        return _from_script(path, from_script, context.args, options, ranks, timeout, gpu=gpu)
    if reports and len(reports) == 1 and _is_a_draft(reports[0]):
        return _write_and_advise(path, _read_script(reports[0]), options)
    if reports:
        return _from_report(path, reports, options, ranks=ranks, gpu=gpu)
    return _write_and_advise(path, TEMPLATE, options)


def _is_a_draft(file: Path) -> bool:
    return file.suffix == ".py" and file.is_file() and is_repro(file, in_catalogue=False)


def _from_report(
    path: Path, sources: Sequence[Path], options: Options, *, ranks: int | None, gpu: bool | None
) -> int:
    as_given = read_report(sources)
    redactor = drafting.redactor_for(as_given)
    report, changes, needs_gpus = adapt(as_given, gpu=gpu)
    if not (report.cause or report.script or report.fragments):
        raise UsageError(
            f"--from {', '.join(map(str, sources))}: holds neither a failure nor a script; "
            "leave --from out to start from a template"
        )
    draft = drafting.draft_from_report(report, redactor)
    draft = replace(draft, ranks=ranks or draft.ranks)
    if needs_gpus:
        spawned = (report.world_size or 2) if starts_ranks(draft.body.tree) else 0
        draft = replace(draft, gpus=spawned or draft.ranks)
    if report.torch and not options.environments_given:
        # The index has no nightlies, so propose the release that the nightly leads to.
        options = replace(options, torches=[re.split(r"\.?[a-z+]", report.torch)[0]])
    remarks = [
        "The script is the report's, and has not been run. Read it before you run it."
        if report.script
        else "The report holds no whole script, so the body is a skeleton.",
        *changes,
    ]
    if draft.attempts:
        remarks.append(f"The report says that it fails only at times: attempts = {draft.attempts}.")
    if draft.body.modules:
        remarks.append(f"It needs {', '.join(draft.body.modules)}, which is not installed for you.")
    return _write_and_advise(path, str(draft), options, [*remarks, *_removals(redactor)])


def _from_script(
    path: Path,
    script: Path,
    arguments: Sequence[str],
    options: Options,
    ranks: int | None,
    timeout: int | None,
    *,
    gpu: bool | None,
) -> int:
    source = _read_script(script)
    body = Body.of(source, _own_redactor(Report(script=source)))
    helpers = [
        module
        for module in body.modules
        if (script.parent / f"{module}.py").exists() or (script.parent / module).is_dir()
    ]
    ranks = ranks or drafting.ranks_for(body, libraries_may_join=bool(helpers))
    dependencies, env = tuple(body.dependencies), drafting.threads_for(body)
    header = Header(title=path.stem, ranks=ranks, dependencies=dependencies, env=env)
    header = header.model_copy(update={"timeout": timeout or header.timeout})
    remarks = [
        f"It imports {module} from beside it. A repro stands alone: copy in what it needs."
        for module in helpers
    ]
    with (
        runner_for(options, find_matrix(options.matrix), header) as runner,
        tempfile.TemporaryDirectory() as scratch,
    ):
        found = len(runner.interpreter.gpus)
        if gpu and not found:
            raise UsageError(f"--gpu: {runner} sees no GPU, and --from-script runs the script")
        gpus = min(ranks, found) if gpu is not False and (gpu or uses_a_gpu(source)) else 0
        header = header.model_copy(update={"needs": Needs(gpus=gpus)})
        job = replace(job_for(script.absolute(), header), args=tuple(arguments))
        job = replace(job, is_decided=partial(has_failed_or_stalled, seconds=STALL_SECONDS))
        say(f"Running {script} on {counted(ranks, 'rank')} in {runner}.")
        if not gpus and uses_a_gpu(source):
            source = script_on_cpu(source, max(ranks, 2))
            job = _on_a_copy(job, source, Path(scratch))
            say(f"    {MOVED}")
        attempt = runner.attempt(job, header, fresh=True)
    if status := _explain_attempt(attempt, arguments):
        return status
    cause, source = cause_of(attempt.observation), with_arguments(source, arguments)
    redactor = _own_redactor(Report(cause=cause, script=source))
    body = Body.of(source, redactor)
    draft = drafting.draft_from_run(
        attempt.observation, runner.interpreter.torch, ranks, body, redactor
    )
    text = str(replace(draft, gpus=gpus, timeout=timeout))
    return _write_and_advise(path, text, options, [*remarks, *_removals(redactor)])


def _on_a_copy(job: Job, source: str, folder: Path) -> Job:
    """Return a job that runs changed source, and still finds the original script's modules."""
    copy = folder / job.script.name
    copy.write_text(source, encoding="utf-8")
    beside = [str(job.script.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    return replace(job, script=copy, env={**job.env, "PYTHONPATH": os.pathsep.join(beside)})


def _explain_attempt(attempt: Attempt, arguments: Sequence[str]) -> int:
    """Say how the script ended, and return FINE if it gave a failure to write down."""
    say(f"    {attempt.reason}")
    for word in (each.rpartition("=")[2] for each in arguments):
        if os.path.exists(word) and not os.path.isabs(word):
            say(f"    {word} is here, but a repro runs in an empty folder.")
    if attempt.outcome == "passes":
        say("Nothing is written: there was no failure. If a result is wrong, assert the right one.")
        return PROBLEM
    if attempt.outcome != "reproduces":
        say("Nothing is written: there was no answer. If it needs more time, raise --timeout.")
        return NO_ANSWER
    return FINE


def _read_script(script: Path) -> str:
    if not script.is_file():
        raise UsageError(f"--from-script {script}: no such file")
    if script.stat().st_size > drafting.MAX_SCRIPT_CHARACTERS:
        raise UsageError(f"{script}: is over {drafting.MAX_SCRIPT_CHARACTERS:,} bytes; cut it down")
    try:
        source = importlib.util.decode_source(script.read_bytes())
        ast.parse(source, script.name)
    except NOT_PYTHON as error:
        raise UsageError(f"{script}: is not Python ({error}); for a report, use --from") from None
    return source


def _own_redactor(report: Report) -> Redactor:
    return drafting.redactor_for(report, user=os.environ.get("USER", ""), host=socket.gethostname())


def _removals(redactor: Redactor) -> list[str]:
    kinds = ", ".join(sorted(redactor.removed))
    return [f"Removed by pattern: {kinds}. Look for what that missed."] if kinds else []


def _trigger_lines(header: Header) -> list[str]:
    calls = [use for trigger in header.trigger for use in trigger.uses]
    if len(calls) > 1:
        return ["Trigger: code that calls any of", *(f"    {call}" for call in calls)]
    return [f"Trigger: code that calls {call}" for call in calls]


def _write_and_advise(path: Path, text: str, options: Options, remarks: Sequence[str] = ()) -> int:
    if write_new(path, text):
        say(f"Started a catalogue in {CATALOGUE}/. For the bundled one, give 'bundled' as PATH.")
    (file,) = find_repros([path])
    repro = file.read()
    (symptom,) = repro.header.symptom
    say(f"Wrote {path}", bold=True)
    described = "not known yet" if is_placeholder(symptom) else describe_symptom(symptom)
    for line in (f"Symptom: {described}", *_trigger_lines(repro.header), *remarks):
        say(f"    {line}")
    say("For a person:")
    if match := generic_match(symptom, str(path), repro.header.ranks):
        say(f"    {TOO_WIDE} {match}")
    for advice in review(repro):
        say(f"    {advice}")
    say(f"Next, check it:\n  {command_line(options, 'check', file.name)}")
    return FINE
