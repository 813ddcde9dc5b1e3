"""`repro new`: start a repro from a report, from a script that fails, or from a template."""

import ast
import importlib.util
import os
import socket
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness._authoring.decoys import generic_match
from harness._authoring.draft import TEMPLATE, Body
from harness._authoring.drafting import (
    MAX_SCRIPT_CHARACTERS,
    draft_from_report,
    draft_from_run,
    ranks_for,
    redactor_for,
)
from harness._authoring.placement import CATALOGUE, path_for, write_new
from harness._authoring.redaction import Redactor
from harness._authoring.review import gpu_uses, review
from harness._authoring.symptoms import cause_of
from harness._authoring.workbench import command_line, workbench
from harness._base.errors import UsageError
from harness._base.options import Options
from harness._base.terminal import say
from harness._base.words import counted
from harness._catalogue.discovery import find_repros
from harness._catalogue.header import Header, Needs
from harness._logs.reader import read_report
from harness._logs.report import Report
from harness._report.catalogue import describe_symptom
from harness._rules.observation import Observation
from harness._runner.measure import job_for

_STALL_SECONDS = 10


def from_template(name: str, options: Options) -> int:
    return _deliver(path_for(name), TEMPLATE, options)


def from_report(name: str, sources: Sequence[Path], options: Options, *, ranks: int | None) -> int:
    path = path_for(name)
    report = read_report(sources)
    if not report.cause and not report.script:
        raise UsageError(
            f"--from {', '.join(map(str, sources))}: holds neither a failure nor a script; "
            "leave --from out to start from a template"
        )
    redactor = redactor_for(report)
    draft = draft_from_report(report, redactor)
    if report.torch and not (options.pythons or options.torches or options.environments):
        options = replace(options, torches=[report.torch.partition("+")[0]])
    remarks = [
        "The script is the report's, and has not been run. Read it before you run it."
        if report.script
        else "The report holds no whole script, so the body is a skeleton.",
        *_removals(redactor),
    ]
    return _deliver(path, str(replace(draft, ranks=ranks or draft.ranks)), options, remarks)


def from_script(
    name: str, script: Path, options: Options, *, ranks: int | None, timeout: int | None
) -> int:
    path = path_for(name)
    source = _read_script(script)
    body = Body.of(source, _own_redactor(Report(script=source)))
    ranks = ranks or ranks_for(body)
    header = Header(title=name, ranks=ranks, dependencies=tuple(body.dependencies))
    header = header.model_copy(update={"timeout": timeout} if timeout else {})

    def is_decided(observation: Observation) -> bool:
        return bool(observation.failures) or observation.blocked_seconds >= _STALL_SECONDS

    with workbench(options, header) as bench:
        gpus = min(ranks, len(bench.interpreter.gpus)) if gpu_uses(body.tree) else 0
        header = header.model_copy(update={"needs": Needs(gpus=gpus)})
        say(f"Running {script} on {counted(ranks, 'rank')} in {bench}.")
        job = replace(job_for(script.absolute(), header), is_decided=is_decided)
        attempt = bench.attempt(job, header, fresh=True)
    say(f"    {attempt.reason}")
    if attempt.outcome == "passes":
        say("Nothing is written: there was no failure. If a result is wrong, assert the right one.")
        return 1
    if attempt.outcome != "reproduces":
        say("Nothing is written: there was no answer. If it needs more time, raise --timeout.")
        return 3
    cause = cause_of(attempt.observation)
    redactor = _own_redactor(Report(cause=cause, script=source))
    body = Body.of(source, redactor)
    draft = draft_from_run(cause, bench.interpreter.torch, ranks, body, redactor)
    text = str(replace(draft, gpus=gpus, timeout=timeout))
    helpers = [
        f"It imports {module} from beside it. A repro stands alone: copy in what it needs."
        for module in body.modules
        if (script.parent / f"{module}.py").exists() or (script.parent / module).is_dir()
    ]
    return _deliver(path, text, options, [*helpers, *_removals(redactor)])


def _read_script(script: Path) -> str:
    if not script.is_file():
        raise UsageError(f"--from-script {script}: no such file")
    if script.stat().st_size > MAX_SCRIPT_CHARACTERS:
        raise UsageError(f"{script}: is over {MAX_SCRIPT_CHARACTERS:,} bytes; cut it down")
    try:
        source = importlib.util.decode_source(script.read_bytes())
        ast.parse(source, script.name)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UsageError(f"{script}: is not Python ({error}); for a report, use --from") from None
    return source


def _own_redactor(report: Report) -> Redactor:
    return redactor_for(report, user=os.environ.get("USER", ""), host=socket.gethostname())


def _removals(redactor: Redactor) -> list[str]:
    kinds = ", ".join(sorted(redactor.removed))
    return [f"Removed by pattern: {kinds}. Look for what that missed."] if kinds else []


def _deliver(path: Path, text: str, options: Options, remarks: Sequence[str] = ()) -> int:
    if write_new(path, text):
        say(f"Started a catalogue in {CATALOGUE}/. For the bundled one, give 'bundled' as PATH.")
    (file,) = find_repros([path])
    script = file.read()
    (symptom,) = script.header.symptom
    say(f"Wrote {path}", bold=True)
    for line in (f"Symptom: {describe_symptom(symptom)}", *remarks):
        say(f"    {line}")
    say("For a person:")
    if match := generic_match(symptom, str(path), script.header.ranks):
        say(f"    the symptom is too wide: it holds for {match}")
    for advice in review(script, text):
        say(f"    {advice}")
    say(f"Next, check it:\n  {command_line(options, 'check', file.name)}")
    return 0
