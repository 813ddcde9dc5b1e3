"""`repro merge`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import typer

from harness._base.errors import UsageError
from harness._base.files import check_writable
from harness._base.options import Options
from harness._base.terminal import say
from harness._catalogue.discovery import shown
from harness._environments.matrix import Environment, Matrix, find_matrix
from harness._environments.targets import Target, choose_targets, oldest_first
from harness._report.progress import QuietDisplay
from harness._report.summary import night_summary, summary
from harness._runner.merge import Merger
from harness._runner.planned_run import conclude
from harness._runner.pytest_session import read_repros
from harness._runner.task import Task
from harness._store.night import new_night_folder
from harness._store.part import Part, read_parts
from harness._store.run_folder import RunFolder


def merge(paths: Sequence[Path], options: Options) -> int:
    if options.json:
        check_writable(options.json)
    parts = _read(paths)
    first = parts[0].plan
    repros = [repro for repro in read_repros(first.paths) if repro.name in first.repros]
    _refuse_strangers(parts)
    options = replace(
        options,
        ledger=options.ledger or first.ledger,
        matrix=options.matrix or first.matrix,
        fresh=first.fresh,
        nightly=first.nightly,
    )
    matrix = find_matrix(options.matrix)
    for part in parts:
        part.plan.check(repros, matrix, part.source)
    environments = _expected(parts, options, matrix)
    plan = first.model_copy(update={"environments": environments, "ledger": options.ledger})
    create_folder = new_night_folder if plan.nightly else RunFolder.create
    merger = Merger(plan, repros, options, matrix, create_folder)
    merger.add(parts)

    finished = conclude(merger, lambda: merger.confirm(environments, _perform_here), options)
    typer.echo((night_summary if plan.nightly else summary)(finished.results))
    say(f"Results and logs: {shown(finished.folder.path)}")
    if options.record and not finished.signalled:
        finished.record()
    return finished.status(options)


def _read(paths: Sequence[Path]) -> list[Part]:
    """A lost part leaves no file, and then the other parts tell what is missing."""
    parts = [part for path in paths if path.exists() for part in read_parts(path)]
    if not parts:
        raise UsageError(f"no part in {', '.join(map(str, paths))}; make some with --shard")
    for path in paths:
        if not path.exists():
            say(f"warning: {path}: no such file or folder", err=True)
    return parts


def _refuse_strangers(parts: Sequence[Part]) -> None:
    first = parts[0]
    kinds = {
        "code": "versions of the harness",
        "repros": "catalogues or selections of repros",
        "nightly": "commands",
        "fresh": "settings of --fresh",
    }
    builds: dict[str, tuple[str, Path]] = {}
    for part in parts:
        for field, kind in kinds.items():
            if getattr(part.plan, field) != getattr(first.plan, field):
                raise UsageError(
                    f"{first.source} and {part.source} come from different {kind}; "
                    "give the parts of one run"
                )
        for _, here in part.answers():
            if here.build:
                seen = here.build.torch, part.source
                torch, source = builds.setdefault(here.environment, seen)
                if torch != here.build.torch:
                    raise UsageError(
                        f"{here.environment} was torch {torch} in {source} but {seen[0]} in "
                        f"{part.source}; run the older part again"
                    )


def _expected(parts: Sequence[Part], options: Options, matrix: Matrix) -> tuple[Environment, ...]:
    """Where matrix.yaml has an entry, it says how the environment is had on this machine."""
    named = choose_targets(options, matrix) if options.groups or options.environments else []
    expected = {each.name: each for part in parts for each in part.plan.environments}
    for environment in matrix.environments:
        theirs = expected.get(environment.name)
        if theirs and bool(theirs.interpreter) == bool(environment.interpreter):
            expected[environment.name] = environment
    targets = [*map(Target, expected.values()), *(t for t in named if t.name not in expected)]
    return tuple(target.environment for target in oldest_first(targets))


def _perform_here(tasks: Sequence[Task], folder: Path) -> None:
    for task in tasks:
        say(f"Confirming in {task.environment.name}: {', '.join(task.known)}")
        task.perform(folder, QuietDisplay())
