"""`repro run`."""

from typing import Annotated

from typer import Option

from harness._base.errors import UsageError
from harness._base.options import Options
from harness._base.terminal import say
from harness._cli._options import Keyword, Paths, Verbose, with_options
from harness._pipeline.conclusion import conclude, remember
from harness._pipeline.matrix import find_matrix
from harness._pipeline.plan import Plan
from harness._pipeline.planned_run import PlannedRun
from harness._pipeline.pytest_session import perform
from harness._report.progress import FullProgress
from harness._report.summary import print_answer
from harness._store.run_folder import RunFolder


@with_options(
    "pythons torches environments groups jobs fresh record unrecorded strict free resume shard "
    "slurm json ledger matrix step_of"
)
def command(
    options: Options,
    paths: Paths = None,
    keyword: Keyword = None,
    stop_early: Annotated[bool, Option("-x", help="Stop at a worse or missing result.")] = False,
    verbose: Verbose = False,
) -> int:
    """Run repros, by default in this interpreter, and compare them with the ledger.

    Exit status: 0 fine, 1 something is worse, 2 bad usage, 3 an answer is missing.
    """
    if stop_early and options.unrecorded:
        raise UsageError("--unrecorded knows its results only at the end; drop -x")
    if stop_early and options.slurm:
        raise UsageError("-x cannot stop tasks on other machines; drop it or --slurm")
    progress = FullProgress(verbose=verbose)
    plan = Plan.of(paths or (), options, find_matrix(options.matrix), progress, keyword)
    earlier = RunFolder.named(options.step_of).answer() if options.step_of else None
    if options.slurm:
        planned = PlannedRun(plan)
        finished = planned.run_on_slurm(planned.folder)
    elif options.shard is not None:
        finished = PlannedRun(plan).run_shard(stop_early=stop_early)
    else:
        finished = perform(plan, stop_early=stop_early)
    answer = conclude(plan, finished)
    if not options.step_of:
        say("")
        print_answer(answer, finished.results.results, finished.folder, verbose=verbose)
    if options.slurm and options.record:
        remember(plan, finished, answer)
    # An earlier step of the run has had its own exit status.
    return finished.status(answer.without(earlier.findings) if earlier else answer)
