"""`repro nightly`."""

from collections.abc import Sequence
from dataclasses import replace
from json import dumps
from typing import Annotated

from typer import Option

from harness._base.errors import FINE, INTERRUPTED, NO_ANSWER, PROBLEM, UsageError
from harness._base.options import Options
from harness._base.terminal import say
from harness._catalogue.discovery import drops_bundled
from harness._cli._options import (
    EnvironmentNames,
    Free,
    Groups,
    Jobs,
    JsonFile,
    Keyword,
    LedgerFolder,
    MatrixFile,
    Paths,
    ShardOption,
    Slurm,
    Strict,
)
from harness._environments.matrix import DEFAULT_GROUP, NIGHTLY_GROUP, ResolvedAfresh
from harness._environments.targets import Target, choose_targets
from harness._explore.family import load_families
from harness._explore.nightly import explore_tonight
from harness._explore.rules import Exploration
from harness._jobs.upgrades import check_directories, with_matrix_jobs
from harness._pipeline.matrix import Matrix, find_matrix
from harness._report.progress import ProgressBar
from harness._report.summary import night_summary, print_answer
from harness._rules.result import Result
from harness._runner.planned_run import PlannedRun
from harness._runner.pytest_session import Finished
from harness._store.night import Night, one_night_at_a_time, remember_findings, remember_jobs


def command(
    paths: Paths = None,
    env: EnvironmentNames = None,
    group: Groups = None,
    keyword: Keyword = None,
    jobs: Jobs = None,
    strict: Strict = False,
    free: Free = False,
    shard: ShardOption = None,
    slurm: Slurm = False,
    json: JsonFile = None,
    ledger: LedgerFolder = None,
    matrix: MatrixFile = None,
    only_list: Annotated[
        bool, Option("--list", help="Only print the environments' names, as JSON.")
    ] = False,
) -> int:
    """Run the group 'nightly', and report what changed since each environment's last night.

    Exit status: 0 nothing is worse, 1 something is, 2 bad usage, 3 an answer is missing.
    """
    options = Options(
        environments=env or (),
        groups=group or (),
        matrix=matrix,
        ledger=ledger,
        json=json,
        jobs=jobs,
        strict=strict,
        free=free,
        shard=shard,
        slurm=slurm,
        nightly=True,
    )
    loaded = find_matrix(matrix)
    targets = _targets(options, loaded)
    if only_list:
        say(dumps([target.name for target in targets]))
        return FINE
    check_directories(loaded.jobs)
    families = load_families(loaded.explore.families) if loaded.explore else []
    planned = PlannedRun(paths or (), options, loaded, ProgressBar(), keyword, targets)
    is_only_own = drops_bundled(paths or (), planned.repros)
    if shard:
        return _print_news(planned.run_shard(), [], options, is_only_own)
    with one_night_at_a_time():
        night = Night.begin(planned.plan)
        finished = planned.run_on_slurm(night.folder) if slurm else planned.run_here(night.folder())
        explored: list[Exploration] = []
        if not keyword:
            finished = with_matrix_jobs(finished, loaded, targets, planned.repros, options)
        if not keyword and not finished.signalled:
            explored += explore_tonight(
                loaded, families, targets, planned.repros, finished.folder, free=free
            )
        earlier_news = night.earlier_news(finished.results)
        status = _print_news(finished, earlier_news, options, is_only_own, explored)
        if not finished.signalled and status != INTERRUPTED:
            # Last, so that no news is forgotten before it has been told.
            finished.record()
            remember_jobs(finished.results.jobs)
            remember_findings(explored)
            night.end()
    return status


def _print_news(
    finished: Finished,
    earlier_news: Sequence[Result],
    options: Options,
    is_only_own: bool,
    explored: Sequence[Exploration] = (),
) -> int:
    text = night_summary(finished.results, earlier_news, explored, drops_bundled=is_only_own)
    print_answer(text, finished.folder)
    statuses = {finished.status(options, [*finished.results.results, *earlier_news])}
    statuses |= {each.status for each in explored}
    return next(each for each in (INTERRUPTED, PROBLEM, NO_ANSWER, FINE) if each in statuses)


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
