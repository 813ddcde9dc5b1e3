"""`repro run`."""

from collections.abc import Sequence
from pathlib import Path

import typer

from harness._base.errors import INTERRUPTED, UsageError
from harness._base.options import Options
from harness._base.terminal import say
from harness._catalogue.discovery import shown
from harness._environments.matrix import find_matrix
from harness._report.progress import Display
from harness._report.summary import summary
from harness._rules.result import Results
from harness._rules.verdict import exit_status
from harness._runner.planned_run import Spread
from harness._runner.pytest_items import Engine
from harness._runner.pytest_session import drive, read_repros
from harness._store.run_folder import RunFolder


def run(paths: Sequence[Path], options: Options, *, keyword: str | None, stop_early: bool) -> int:
    if options.shard is not None or options.slurm:
        return _run_in_parts(paths, options, keyword, stop_early)
    matrix = find_matrix(options.matrix)
    repros = read_repros(paths)
    display = Display()
    engine = Engine(options, matrix, display)
    finished, signalled = drive(repros, engine, display, keyword=keyword, stop_early=stop_early)
    results = finished.results
    if not options.step_of:
        _tell(results, finished.folder)
    if signalled:
        return INTERRUPTED
    # An earlier step of the run has had its own exit status.
    ours = {target.name for target in engine.targets}
    answers = [(r.outcome, r.change) for r in results.results if r.environment in ours]
    return exit_status(answers, strict=options.strict, is_whole=not results.interrupted)


def _run_in_parts(
    paths: Sequence[Path], options: Options, keyword: str | None, stop_early: bool
) -> int:
    if options.slurm and stop_early:
        raise UsageError("-x cannot stop tasks on other machines; drop it or --slurm")
    spread = Spread(paths, options, find_matrix(options.matrix), Display(), keyword)
    if options.slurm:
        finished = spread.run_on_slurm(spread.folder)
    else:
        finished = spread.run_shard(stop_early=stop_early)
    _tell(finished.results, finished.folder)
    if options.record and not finished.signalled:
        finished.record()
    return finished.status(options)


def _tell(results: Results, folder: RunFolder) -> None:
    typer.echo(f"\n{summary(results)}")
    say(f"Results and logs: {shown(folder.path)}")
