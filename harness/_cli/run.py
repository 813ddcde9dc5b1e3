"""`repro run`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from typer import Option

from harness._base.errors import UsageError
from harness._base.options import Options
from harness._base.terminal import say
from harness._catalogue.discovery import drops_bundled, read_repros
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
from harness._code.files import check_paths
from harness._code.runs import findings_of_run
from harness._code.touches import Findings
from harness._environments.targets import choose_targets
from harness._jobs.upgrades import check_directories, with_matrix_jobs
from harness._pipeline.matrix import find_matrix
from harness._report.progress import FullProgress
from harness._report.summary import print_answer, summary
from harness._report.text import ONLY_OWN_REPROS
from harness._runner.planned_run import PlannedRun
from harness._runner.pytest_session import Finished, run_repros
from harness._runner.run import Setup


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
    if unrecorded:
        _refuse_beside_unrecorded(options, stop_early)
    if shard is not None or slurm:
        return _run_in_parts(paths or (), options, keyword, stop_early, verbose)
    loaded, repros = find_matrix(matrix), read_repros(paths or ())
    check_paths(loaded.code)
    check_directories(loaded.jobs)
    policy = loaded.policy(record=record)
    setup = Setup(choose_targets(options, loaded), options, policy, FullProgress(verbose=verbose))
    finished = run_repros(repros, setup, keyword, stop_early=stop_early)
    if not (keyword or stop_early or unrecorded):
        finished = with_matrix_jobs(finished, loaded, setup.targets, repros, options)
    # An earlier step of the run has had its own exit status.
    ours = {target.name for target in setup.targets}
    findings = {} if finished.signalled else findings_of_run(loaded, repros, finished.folder, ours)
    is_only_own = drops_bundled(paths or (), repros)
    if not step_of:
        _print_summary(finished, findings, verbose, is_only_own)
    elif is_only_own:
        say(ONLY_OWN_REPROS)
    results = [result for result in finished.results.results if result.concerns(ours)]
    return finished.status(options, results, findings)


def _print_summary(
    finished: Finished, findings: Mapping[str, Findings], verbose: bool, is_only_own: bool
) -> None:
    results, folder = finished.results, finished.folder
    text = summary(results, findings, folder, verbose=verbose, drops_bundled=is_only_own)
    print_answer(f"\n{text}", None)


def _refuse_beside_unrecorded(options: Options, stop_early: bool) -> None:
    if options.shard is not None or options.slurm:
        raise UsageError("--unrecorded works on one machine; drop it, or --shard and --slurm")
    if options.resume:
        raise UsageError("--unrecorded carries on from the ledger, not the last run; drop --resume")
    if stop_early:
        raise UsageError("--unrecorded knows its results only at the end; drop -x")
    if options.step_of:
        raise UsageError(
            "--unrecorded needs its environments in one command; use 'nox -s sweep' or 'repro run'"
        )


def _run_in_parts(
    paths: Sequence[Path], options: Options, keyword: str | None, stop_early: bool, verbose: bool
) -> int:
    if options.slurm and stop_early:
        raise UsageError("-x cannot stop tasks on other machines; drop it or --slurm")
    loaded = find_matrix(options.matrix)
    check_paths(loaded.code)
    check_directories(loaded.jobs)
    planned = PlannedRun(paths, options, loaded, FullProgress(verbose=verbose), keyword)
    if options.slurm:
        finished = planned.run_on_slurm(planned.folder)
        if not keyword:
            finished = with_matrix_jobs(finished, loaded, planned.targets, planned.repros, options)
    else:
        finished = planned.run_shard(stop_early=stop_early)
    is_read = loaded.code and not finished.signalled
    findings = findings_of_run(loaded, read_repros(paths), finished.folder) if is_read else {}
    _print_summary(finished, findings, verbose, drops_bundled(paths, planned.repros))
    if options.record and not finished.signalled:
        finished.record()
    return finished.status(options, findings=findings)
