"""`repro run`."""

from typing import Annotated

from typer import Option

from harness._base.errors import UsageError
from harness._base.options import Options
from harness._base.terminal import say
from harness._cli._options import (
    EnvironmentNames,
    Free,
    Fresh,
    Groups,
    Jobs,
    JsonFile,
    Keyword,
    LedgerFolder,
    MatrixFile,
    Paths,
    RecordFlag,
    ShardOption,
    Slurm,
    StepOf,
    Strict,
    Verbose,
    several,
)
from harness._pipeline.conclusion import conclude, remember
from harness._pipeline.matrix import find_matrix
from harness._pipeline.plan import Plan
from harness._pipeline.planned_run import PlannedRun
from harness._pipeline.pytest_session import perform
from harness._report.progress import FullProgress
from harness._report.summary import print_answer
from harness._store.run_folder import RunFolder


def command(
    paths: Paths = None,
    python: Annotated[list[str] | None, several("EXE", "Run in this interpreter.")] = None,
    torch: Annotated[list[str] | None, several("VERSION", "Install this torch and run.")] = None,
    env: EnvironmentNames = None,
    group: Groups = None,
    keyword: Keyword = None,
    stop_early: Annotated[bool, Option("-x", help="Stop at a worse or missing result.")] = False,
    jobs: Jobs = None,
    fresh: Fresh = False,
    record: RecordFlag = False,
    unrecorded: Annotated[
        bool, Option("--unrecorded", help="Run only what has no valid record in the ledger.")
    ] = False,
    strict: Strict = False,
    free: Free = False,
    resume: Annotated[bool, Option("--resume", help="Carry on with the last run.")] = False,
    shard: ShardOption = None,
    slurm: Slurm = False,
    json: JsonFile = None,
    ledger: LedgerFolder = None,
    matrix: MatrixFile = None,
    verbose: Verbose = False,
    step_of: StepOf = None,
) -> int:
    """Run repros, by default in this interpreter, and compare them with the ledger.

    Exit status: 0 fine, 1 something is worse, 2 bad usage, 3 an answer is missing.
    """
    options = Options(
        pythons=python or (),
        torches=torch or (),
        environments=env or (),
        groups=group or (),
        matrix=matrix,
        ledger=ledger,
        json=json,
        jobs=jobs,
        fresh=fresh,
        record=record,
        unrecorded=unrecorded,
        strict=strict,
        free=free,
        resume=resume,
        shard=shard,
        slurm=slurm,
        step_of=step_of,
    )
    if stop_early and unrecorded:
        raise UsageError("--unrecorded knows its results only at the end; drop -x")
    if stop_early and slurm:
        raise UsageError("-x cannot stop tasks on other machines; drop it or --slurm")
    progress = FullProgress(verbose=verbose)
    plan = Plan.of(paths or (), options, find_matrix(matrix), progress, keyword)
    earlier = RunFolder.named(step_of).answer() if step_of else None
    if slurm:
        planned = PlannedRun(plan)
        finished = planned.run_on_slurm(planned.folder)
    elif shard is not None:
        finished = PlannedRun(plan).run_shard(stop_early=stop_early)
    else:
        finished = perform(plan, stop_early=stop_early)
    answer = conclude(plan, finished)
    if not step_of:
        say("")
        print_answer(answer, finished.results.results, finished.folder, verbose=verbose)
    if slurm and record:
        remember(plan, finished, answer)
    # An earlier step of the run has had its own exit status.
    return finished.status(answer.without(earlier.findings) if earlier else answer)
