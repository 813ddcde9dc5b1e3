"""`repro merge`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness._base.errors import UsageError
from harness._base.files import check_writable
from harness._base.options import Options
from harness._base.terminal import say
from harness._cli._options import several, with_options
from harness._environments.matrix import Environment
from harness._environments.targets import Target, choose_targets, oldest_first
from harness._pipeline.conclusion import conclude, remember
from harness._pipeline.matrix import Matrix, find_matrix
from harness._pipeline.merge import Merger
from harness._pipeline.plan import Plan
from harness._pipeline.task import Task
from harness._report.progress import Progress, ProgressBar
from harness._report.summary import print_answer
from harness._store.night import new_night_folder
from harness._store.part import Part, read_parts
from harness._store.run_folder import RunFolder

_AS_IN_THE_PARTS = "Default: as in the parts."


@with_options(
    "jobs record strict json",
    environments=Annotated[
        list[str] | None, several("NAME", "Expect this entry of matrix.yaml.", "--env")
    ],
    groups=Annotated[list[str] | None, several("NAME", "Expect this group.", "--group")],
    ledger=Annotated[Path | None, Option(metavar="DIR", file_okay=False, help=_AS_IN_THE_PARTS)],
    matrix=Annotated[Path | None, Option(metavar="FILE", help=_AS_IN_THE_PARTS)],
)
def command(
    options: Options,
    parts: Annotated[
        list[Path],
        Argument(metavar="PART", help="The shards' --json files, or folders that hold their runs."),
    ],
) -> int:
    """Join the parts that --shard made into one run, and confirm the flips between them.

    Exit status: 0 fine, 1 something is worse, 2 bad usage, 3 an answer is missing.
    """
    check_writable(options.json)
    found = _read(parts)
    first = found[0].plan
    _refuse_parts_of_other_runs(found)
    matrix, ledger = options.matrix or first.matrix, options.ledger or first.ledger
    options = replace(
        options, matrix=matrix, ledger=ledger, fresh=first.fresh, nightly=first.nightly
    )
    loaded = find_matrix(options.matrix)
    if not options.groups and not options.environments and _is_split_by_environment(found, loaded):
        # Otherwise an environment whose every part was lost would go unnoticed.
        options = replace(options, groups=[loaded.usual_group(nightly=first.nightly)])
    environments = _expected(found, options, loaded)
    targets = list(map(Target, environments))
    plan = Plan.of(first.paths, options, loaded, Progress(), targets=targets)
    for part in found:
        part.plan.check(plan.repros, loaded, part.source)
    subjects = tuple(dict.fromkeys(each for part in found for each in part.plan.subjects))
    if unknown := [subject for subject in subjects if subject not in plan.subjects]:
        raise UsageError(f"the parts ask for {unknown[0]}; give their matrix.yaml with --matrix")
    update = {"environments": environments, "ledger": options.ledger, "subjects": subjects}
    create_folder = new_night_folder if first.nightly else RunFolder.create
    merger = Merger(plan, first.model_copy(update=update), create_folder)
    merger.add(found)

    def work() -> None:
        merger.confirm(environments, _perform_here)
        merger.hand_over(environments)

    finished = merger.finish(work)
    answer = conclude(plan, finished)
    print_answer(answer, finished.results.results, finished.folder)
    if options.record:
        remember(plan, finished, answer)
    return finished.status(answer)


def _read(paths: Sequence[Path]) -> list[Part]:
    """Read the parts that exist. A lost one leaves no file, and is later found missing."""
    parts = [part for path in paths if path.exists() for part in read_parts(path)]
    if not parts:
        raise UsageError(f"no part in {', '.join(map(str, paths))}; make some with --shard")
    for path in paths:
        if not path.exists():
            say(f"warning: {path}: no such file or folder", err=True)
    return parts


def _refuse_parts_of_other_runs(parts: Sequence[Part]) -> None:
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
        for _, measurement in part.answers():
            if measurement.build:
                seen = measurement.build.torch, part.source
                torch, source = builds.setdefault(measurement.environment, seen)
                if torch != measurement.build.torch:
                    raise UsageError(
                        f"{measurement.environment} was torch {torch} in {source} but {seen[0]} in "
                        f"{part.source}; run the older part again"
                    )


def _is_split_by_environment(parts: Sequence[Part], matrix: Matrix) -> bool:
    """Tell whether each part ran only some of the environments of the usual group."""
    usual = matrix.group(matrix.usual_group(nightly=parts[0].plan.nightly))
    covered = {frozenset(each.name for each in part.plan.environments) for part in parts}
    is_split = len(covered) > 1 or parts[0].plan.shard.total == 1
    return is_split and all(names < {each.name for each in usual} for names in covered)


def _expected(parts: Sequence[Part], options: Options, matrix: Matrix) -> tuple[Environment, ...]:
    """Return the run's environments, as this machine's matrix.yaml has them where it does."""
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
        task.perform(folder, ProgressBar())
