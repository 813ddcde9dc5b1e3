"""`repro nightly`."""

from dataclasses import replace
from json import dumps
from typing import Annotated

from typer import Option

from harness._base.errors import FINE, UsageError
from harness._base.options import Options
from harness._base.terminal import say
from harness._cli._options import Keyword, Paths, with_options
from harness._environments.matrix import ResolvedAfresh
from harness._environments.targets import Target, choose_targets
from harness._pipeline.conclusion import conclude, remember
from harness._pipeline.matrix import Matrix, find_matrix
from harness._pipeline.plan import Plan
from harness._pipeline.planned_run import PlannedRun
from harness._report.progress import ProgressBar
from harness._report.summary import print_answer
from harness._repros.check import check_earlier_news
from harness._store.night import Night, one_night_at_a_time


@with_options("environments groups jobs strict free shard slurm json ledger matrix")
def command(
    options: Options,
    paths: Paths = None,
    keyword: Keyword = None,
    only_list: Annotated[
        bool, Option("--list", help="Only print the environments' names, as JSON.")
    ] = False,
) -> int:
    """Run the group 'nightly', and report what changed since each environment's last night.

    Exit status: 0 nothing is worse, 1 something is, 2 bad usage, 3 an answer is missing.
    """
    options, loaded = replace(options, nightly=True), find_matrix(options.matrix)
    targets = _targets(options, loaded)
    if only_list:
        say(dumps([target.name for target in targets]))
        return FINE
    plan = Plan.of(paths or (), options, loaded, ProgressBar(), keyword, targets)
    planned = PlannedRun(plan)
    if options.shard:
        finished = planned.run_shard()
        answer = conclude(plan, finished)
        print_answer(answer, finished.results.results, finished.folder)
        return finished.status(answer)
    with one_night_at_a_time():
        night = Night.begin(planned.whole)
        if options.slurm:
            finished = planned.run_on_slurm(night.folder)
        else:
            finished = planned.run_here(night.folder())
        answer = conclude(plan, finished, check_earlier_news(night.earlier_news(finished.results)))
        print_answer(answer, finished.results.results, finished.folder)
        remember(plan, finished, answer)
        if not finished.signalled:
            night.end()
    return finished.status(answer)


def _targets(options: Options, matrix: Matrix) -> list[Target]:
    if not matrix.environments:
        raise UsageError(
            "a nightly runs the environments of matrix.yaml, and there is none here; "
            "give one with --matrix"
        )
    if not options.groups and not options.environments:
        options = replace(options, groups=[matrix.usual_group(nightly=True)])
    chosen = choose_targets(options, matrix)
    return [Target(ResolvedAfresh(**dict(target.environment))) for target in chosen]
