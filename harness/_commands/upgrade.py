"""`repro upgrade`: run two environments, with the first as the reference for the second."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import typer

from harness._base.errors import INTERRUPTED, UsageError
from harness._base.files import check_writable
from harness._base.options import Options
from harness._base.terminal import say
from harness._catalogue.discovery import bundled_catalogue, find_repros, shown
from harness._environments.matrix import Matrix, find_matrix
from harness._environments.requirements import stack_of
from harness._environments.targets import Crossing, Target, choose_sides, oldest_first
from harness._report.progress import QuietDisplay
from harness._report.upgrade import as_markdown, as_text, outline
from harness._rules.offline import recall
from harness._rules.result import Result, Results
from harness._rules.upgrade import Comparison, Side
from harness._runner.measure import Repro
from harness._runner.pytest_items import Engine
from harness._runner.pytest_session import drive, read_repros


@dataclass(frozen=True)
class Request:
    old: str
    new: str
    paths: Sequence[Path]
    keyword: str | None
    required_tags: Sequence[str]
    packages: Sequence[str]
    requirements: Sequence[Path]
    offline: bool
    json: Path | None
    markdown: Path | None


def upgrade(request: Request, options: Options) -> int:
    for file in filter(None, (request.json, request.markdown)):
        check_writable(file)
    stack = stack_of(request.packages, request.requirements)
    if request.offline and (stack or request.keyword or options.fresh):
        raise UsageError("--offline runs nothing, so it takes no -k, --fresh, --with or -r")
    matrix = find_matrix(options.matrix)
    repros = read_repros(request.paths)
    old, new = choose_sides(request.old, request.new, matrix)
    _install_too(stack, [old, new])

    if request.offline:
        platform, results = recall(repros, old.name, new.name, matrix, options.ledger)
        selected, folder, signalled = {repro.name for repro in repros}, None, False
    else:
        candidate = new.environment.model_copy(update={"candidate": True})
        # Not validated: the two names are already resolved.
        pair = Matrix.model_construct(
            current=old.name, environments=(candidate,), accept=matrix.accept
        )
        display = QuietDisplay()
        targets = [*oldest_first([old, new]), Crossing(old, new)]
        engine = Engine(replace(options, needs_every_environment=True), pair, display, targets)
        run, signalled = drive(repros, engine, display, keyword=request.keyword)
        platform, results, folder = None, list(run.results.results), run.folder
        selected = {result.repro for result in results}

    comparison = Comparison(
        _side(old, results),
        _side(new, results),
        results,
        tags={r.name: r.header.tags if r.header else () for r in repros if r.name in selected},
        required_tags=request.required_tags,
        is_whole=not signalled,
    )
    idle = comparison.idle_acceptances(matrix.accept, _catalogue(repros) if matrix.accept else ())
    page = outline(comparison, idle, platform)
    if request.json:
        request.json.write_text(json.dumps(_document(comparison, request), indent=1), "utf-8")
    if request.markdown:
        request.markdown.write_text(as_markdown(page), "utf-8")
    typer.echo(as_text(page))
    if folder:
        say(f"Results and logs: {shown(folder.path)}")
    return INTERRUPTED if signalled else comparison.status


def _install_too(stack: Sequence[str], sides: Sequence[Target]) -> None:
    built = [side for side in sides if not side.environment.interpreter]
    if stack and not built:
        raise UsageError("--with and -r need a torch version: we never install into an interpreter")
    for side in built:
        side.stack = stack


def _side(target: Target, results: Sequence[Result]) -> Side:
    if found := target.interpreter:
        packages = {"python": found.python, **found.packages}
        return Side(target.name, found.torch, packages, found.warnings, target.conflict)
    torch = next((r.torch for r in results if r.environment == target.name and r.torch), None)
    return Side(target.name, torch)


def _catalogue(repros: Sequence[Repro]) -> set[str]:
    """Every name that an `accept` entry could mean, whether or not it is selected."""
    roots = {bundled_catalogue(), *(repro.file.root for repro in repros)}
    return {file.name for root in roots for file in find_repros([root])}


def _document(upgrade: Comparison, request: Request) -> dict[str, object]:
    results = Results(
        current=upgrade.old.name, interrupted=not upgrade.is_whole, results=tuple(upgrade.results)
    )
    groups = ("breaks", "fixes", "remains", "rollback_risks", "unanswered")
    summary = {
        "from": upgrade.old.name,
        "to": upgrade.new.name,
        "offline": request.offline,
        **{group: [result.repro for result in getattr(upgrade, group)] for group in groups},
        "conflicts": {s.name: s.conflict for s in (upgrade.old, upgrade.new) if s.conflict},
        "packages": upgrade.package_changes,
    }
    return {**results.model_dump(mode="json"), "upgrade": summary}
