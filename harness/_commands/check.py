"""`repro check`: is this a good repro, and what comes next?"""

import importlib.util
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness._authoring import checks
from harness._authoring.checks import Finding, Run
from harness._authoring.overlap import compare
from harness._authoring.review import review
from harness._authoring.workbench import Workbench, command_line, tally, workbench
from harness._base.options import Options
from harness._base.terminal import Colour, say
from harness._base.words import counted
from harness._catalogue.discovery import (
    INSTALLED_CATALOGUE,
    LEDGER_FOLDER,
    ReproFile,
    Script,
    find_repro,
    find_repros,
    shown,
)
from harness._report.catalogue import records_of
from harness._store.ledger_file import Ledger, Record
from harness._store.run_folder import RunFolder

_SECONDS_TO_COMPARE = 30
_COLOURS: dict[str, Colour] = {"ok": "green", "note": None, "problem": "red"}


def check(name: str, paths: Sequence[Path], options: Options, *, run_all: bool) -> int:
    file = find_repro(name, paths)
    script = file.read()
    header = script.header
    others = _others(file, paths, named_as_file=Path(name).is_file())
    again = ["check", name, *map(str, paths), *["--all"] * run_all]
    with workbench(options, header) as bench:
        say(f"Checking {file.name} on {bench}.")
        records = _records(file, script, bench)
        unmet = bench.unmet_requirement(header)
        runs = [] if unmet else checks.repeat(bench, file, script)
        total = tally(attempt for run in runs for attempt in run)
        if total.outcome in ("skipped", "error"):
            silent = (a.reason for run in runs for a in run if a.outcome == total.outcome)
            say(f"No answer here: {unmet or next(silent)}", "yellow", bold=True)
            say(f"Next, edit {shown(file.path)} or choose another environment, then:")
            say(f"  {command_line(options, *again)}")
            return 3
        problems = _print(_findings(bench, file, script, runs, others, run_all=run_all), file)
    if not problems:
        say("\nIt is a good repro.", "green", bold=True)
        say(_after_success(file, options, records.get(bench.name), total.outcome))
        return 0
    say(f"\n{counted(problems, 'problem')}.", "red", bold=True)
    failing = [r.build.torch for r in records.values() if r.outcome == "reproduces"]
    if total.outcome == "passes" and failing:
        say("Next, check it on a torch where it has reproduced:")
        options = Options(torches=[failing[-1].partition("+")[0]], matrix=options.matrix)
    elif total.outcome == "passes":
        say(f"Next, choose a torch that has the failure, or edit {shown(file.path)}, then:")
    else:
        say(f"Next, edit {shown(file.path)}, then:")
    say(f"  {command_line(options, *again)}")
    return 1


def _findings(
    bench: Workbench,
    file: ReproFile,
    script: Script,
    runs: Sequence[Run],
    others: Sequence[ReproFile],
    *,
    run_all: bool,
) -> Iterator[Finding]:
    header = script.header
    source = importlib.util.decode_source(file.path.read_bytes())
    yield checks.repeatability(runs, header, bench.interpreter.build_for(header), source)
    failure = next((run[-1] for run in runs if run[-1].outcome == "reproduces"), None)
    if failure:
        for remedy in header.remedy:
            yield checks.remedy_finding(bench, file, script, remedy)
        if not header.remedy:
            yield Finding("note", "it declares no remedy; add one if there is a workaround")
    if header.symptom:
        yield from checks.against_generic_failures(file.path, header)
    elif failure:
        yield Finding("problem", "it fails but declares no symptom, so any failure would count")
    else:
        yield Finding("note", "it declares no symptom, so it is a canary: any failure will count")
    if failure and header.symptom:
        seconds = None if run_all else _SECONDS_TO_COMPARE
        found = compare(bench, header, failure.observation, others, seconds=seconds)
        yield from checks.against_other_repros(found)
    elif header.symptom:
        yield Finding("note", "remedies and other repros are not run until it reproduces")
    yield from (Finding("note", str(advice)) for advice in review(script, source))


def _print(findings: Iterator[Finding], file: ReproFile) -> int:
    """As they arrive. Returns the number of problems."""
    problems, folder = 0, None
    for finding in findings:
        problems += finding.level == "problem"
        say(f"  {finding.level:<8} {finding.text}", _COLOURS[finding.level])
        details = list(finding.details)
        if finding.attempt:
            folder = folder or RunFolder.create()
            below = Path(file.name, f"problem-{problems}")
            folder.save_logs(below, finding.attempt.observation)
            details.append(f"logs: {shown(folder.path / below)}")
        for line in details:
            say(f"{'':13}{line}")
    return problems


def _others(file: ReproFile, paths: Sequence[Path], *, named_as_file: bool) -> list[ReproFile]:
    # They will be run, and what merely lies beside a downloaded file is not a catalogue.
    is_catalogue = not named_as_file or (file.root / LEDGER_FOLDER).is_dir()
    where = paths or [file.root] * is_catalogue
    return [other for other in find_repros(where) if other.path != file.path] if where else []


def _records(file: ReproFile, script: Script, bench: Workbench) -> dict[str, Record]:
    """What the ledger holds of the script as it now is, by environment from the oldest."""
    platforms = records_of(file.name, Ledger(file.root / LEDGER_FOLDER).read())
    records = platforms.get(bench.interpreter.platform_for(script.header), {})
    return {name: r for name, r in records.items() if r.fingerprint == script.fingerprint}


def _after_success(file: ReproFile, options: Options, record: Record | None, outcome: str) -> str:
    path = shown(file.path)
    if (record and record.outcome == outcome) or file.root.is_relative_to(INSTALLED_CATALOGUE):
        return f"Next, see what the ledger holds of it:\n  {shlex.join(['repro', 'show', path])}"
    # With no ledger/ above it, a file given alone would be its own catalogue, under another name.
    keeps_its_name = (file.root / LEDGER_FOLDER).is_dir() or file.root == file.path.parent
    selection = [path] if keeps_its_name else [shown(file.root), "-k", file.name]
    return f"Next, record it:\n  {command_line(options, 'run', *selection, '--record')}"
