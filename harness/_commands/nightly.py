"""`repro nightly`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import typer

from harness._base.errors import UsageError
from harness._base.options import Options
from harness._base.terminal import say
from harness._catalogue.discovery import shown
from harness._environments.matrix import (
    DEFAULT_GROUP,
    NIGHTLY_GROUP,
    Matrix,
    ResolvedAfresh,
    find_matrix,
)
from harness._environments.targets import Target, choose_targets
from harness._report.progress import QuietDisplay
from harness._report.summary import night_summary
from harness._rules.result import Result
from harness._runner.planned_run import Finished, Spread
from harness._store.night import Night, one_night_at_a_time


def list_environments(options: Options) -> int:
    say(json.dumps([target.name for target in _targets(options, find_matrix(options.matrix))]))
    return 0


def nightly(paths: Sequence[Path], options: Options, keyword: str | None) -> int:
    matrix = find_matrix(options.matrix)
    spread = Spread(paths, options, matrix, QuietDisplay(), keyword, _targets(options, matrix))
    if options.shard:
        return _tell(spread.run_shard(), [], options)
    with one_night_at_a_time():
        night = Night.begin(spread.plan)
        finished = (
            spread.run_on_slurm(night.folder) if options.slurm else spread.run_here(night.folder())
        )
        status = _tell(finished, night.overtaken(finished.results), options)
        if not finished.signalled:  # Last, so that no news is forgotten before it has been told.
            finished.record()
            night.end()
    return status


def _tell(finished: Finished, overtaken: Sequence[Result], options: Options) -> int:
    typer.echo(night_summary(finished.results, overtaken))
    say(f"Results and logs: {shown(finished.folder.path)}")
    results = finished.results
    told = results.model_copy(update={"results": (*results.results, *overtaken)})
    return replace(finished, results=told).status(options)


def _targets(options: Options, matrix: Matrix) -> list[Target]:
    if not matrix.environments:
        raise UsageError(
            "a nightly runs the environments of matrix.yaml, and there is none here; "
            "give one with --matrix"
        )
    if not options.groups and not options.environments:
        has_own = any(NIGHTLY_GROUP in environment.groups for environment in matrix.environments)
        options = replace(options, groups=[NIGHTLY_GROUP if has_own else DEFAULT_GROUP])
    chosen = choose_targets(options, matrix)
    return [Target(ResolvedAfresh(**dict(target.environment))) for target in chosen]
