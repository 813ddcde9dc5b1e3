"""`repro check`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from harness._authoring import checks
from harness._authoring.checks import Remark
from harness._authoring.overlap import compare
from harness._authoring.review import review
from harness._authoring.runner import ScriptRunner, command_line, runner_for, tally
from harness._base.errors import FINE, NO_ANSWER, PROBLEM
from harness._base.files import shown
from harness._base.options import Options
from harness._base.terminal import say
from harness._base.versions import without_label
from harness._base.words import Colour, counted
from harness._catalogue.discovery import INSTALLED_CATALOGUE, find_repro, find_repros
from harness._catalogue.repro import LEDGER_FOLDER, Repro, ReproFile
from harness._cli._options import ONE_ENVIRONMENT, Paths, ReproName, with_options
from harness._pipeline.matrix import find_matrix
from harness._rules.attempts import Attempt
from harness._rules.records import Record
from harness._store.records import RecordStore
from harness._store.run_folder import RunFolder

_SECONDS_TO_COMPARE = 30
_COLOURS: dict[str, Colour] = {"ok": "green", "note": None, "problem": "red"}


@with_options("ledger matrix", **ONE_ENVIRONMENT)
def command(
    options: Options,
    name: ReproName,
    paths: Paths = None,
    run_all: Annotated[
        bool, Option("--all", help="Compare with every other repro, however long that takes.")
    ] = False,
) -> int:
    """Check that a repro reproduces every time, its remedies pass and its symptom is narrow.

    Exit status: 0 it is good, 1 it has a problem, 2 bad usage, 3 it cannot run here.
    """
    repro = find_repro(name, paths or ()).read()
    others = _others(repro.file, paths or (), named_as_file=Path(name).is_file())
    again = ["check", name, *map(str, paths or ()), *(["--all"] if run_all else [])]
    header = repro.header
    with runner_for(options, find_matrix(options.matrix), header) as runner:
        say(f"Checking {repro.name} on {runner}.")
        platform = runner.interpreter.platform_for(header)
        records = RecordStore(options.ledger).records_for(repro).valid_on(platform)
        unmet = runner.unmet_requirement(header)
        runs = [] if unmet else checks.repeat(runner, repro)
        outcome = tally(attempt for run in runs for attempt in run).outcome
        if outcome in ("skipped", "error"):
            reasons = (a.reason for run in runs for a in run if a.outcome == outcome)
            _explain_no_answer(repro, unmet or next(reasons), command_line(options, *again))
            return NO_ANSWER
        problems = _print(_remarks(runner, repro, runs, others, run_all=run_all), repro.name)
    if not problems:
        say("\nIt is a good repro.", "green", bold=True)
        say(_after_success(repro.file, options, records.get(runner.name), outcome))
        return FINE
    say(f"\n{counted(problems, 'problem')}.", "red", bold=True)
    _advise_next_check(repro, outcome, records.values(), options, again)
    return PROBLEM


def _explain_no_answer(repro: Repro, why: str, again: str) -> None:
    say(f"No answer here: {why}", "yellow", bold=True)
    for advice in review(repro):
        say(f"    {advice}")
    say(f"Next, edit {repro.shown_path} or choose another environment, then:\n  {again}")


def _advise_next_check(
    repro: Repro, outcome: str, records: Iterable[Record], options: Options, again: Sequence[str]
) -> None:
    failing = [without_label(r.build.torch) for r in records if r.outcome == "reproduces"]
    if outcome not in ("passes", "refused"):
        say(f"Next, edit {repro.shown_path}, then:")
    elif failing:
        say("Next, check it on a torch where it has reproduced:")
        options = Options(torches=failing[-1:], matrix=options.matrix, ledger=options.ledger)
    else:
        say(f"Next, choose a torch that has the failure, or edit {repro.shown_path}, then:")
    say(f"  {command_line(options, *again)}")


def _remarks(
    runner: ScriptRunner,
    repro: Repro,
    runs: Sequence[list[Attempt]],
    others: Sequence[ReproFile],
    *,
    run_all: bool,
) -> Iterator[Remark]:
    header = repro.header
    yield checks.repeatability(runs, header, repro.source)
    failure = next((run[-1] for run in runs if run[-1].outcome == "reproduces"), None)
    if failure:
        for remedy in header.remedy:
            yield checks.about_remedy(runner, repro, remedy)
        if not header.remedy:
            yield Remark("note", "it declares no remedy; add one if there is a workaround")
    if header.symptom:
        yield from checks.against_generic_failures(repro)
    elif failure:
        yield Remark("problem", "it fails but declares no symptom, so any failure would count")
    else:
        yield Remark("note", "it declares no symptom, so it is a canary: any failure will count")
    yield from checks.about_triggers(repro)
    if failure and header.symptom:
        seconds = None if run_all else _SECONDS_TO_COMPARE
        found = compare(runner, header, failure.observation, others, seconds=seconds)
        yield from checks.against_other_repros(found)
    elif header.symptom:
        yield Remark("note", "remedies and other repros are not run until it reproduces")
    yield from (Remark("note", str(advice)) for advice in review(repro))


def _print(remarks: Iterator[Remark], name: str) -> int:
    """Print remarks as they arrive, and return the number of problems."""
    problems, folder = 0, None
    for remark in remarks:
        problems += remark.level == "problem"
        say(f"  {remark.level:<8} {remark.text}", _COLOURS[remark.level])
        details = list(remark.details)
        if remark.attempt:
            folder = folder or RunFolder.create()
            below = Path(name, f"problem-{problems}")
            folder.save_logs(below, remark.attempt.observation)
            details.append(f"logs: {shown(folder.path / below)}")
        for line in details:
            # A header's lines start in the first column, so these can be pasted as they are.
            say(line if line.startswith("# ") else f"{'':13}{line}")
    return problems


def _others(file: ReproFile, paths: Sequence[Path], *, named_as_file: bool) -> list[ReproFile]:
    # The other repros will be run, so files beside a downloaded repro must not count as such.
    is_catalogue = not named_as_file or (file.root / LEDGER_FOLDER).is_dir()
    where = paths or ([file.root] if is_catalogue else [])
    return [other for other in find_repros(where) if other.path != file.path] if where else []


def _after_success(file: ReproFile, options: Options, record: Record | None, outcome: str) -> str:
    path = shown(file.path)
    if (record and record.outcome == outcome) or file.root.is_relative_to(INSTALLED_CATALOGUE):
        show = command_line(Options(ledger=options.ledger), "show", path)
        return f"Next, see what the ledger holds of it:\n  {show}"
    # A file with no ledger/ above it is its own catalogue when given alone, and changes its name.
    keeps_its_name = (file.root / LEDGER_FOLDER).is_dir() or file.root == file.path.parent
    selection = [path] if keeps_its_name else [shown(file.root), "-k", file.name]
    return f"Next, record it:\n  {command_line(options, 'run', *selection, '--record')}"
