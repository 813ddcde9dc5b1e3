"""The options of `repro run`."""

from typing import Annotated, NoReturn

import typer
from typer import Option

from harness._base.options import Options
from harness._cli._common import (
    Environments,
    Free,
    Fresh,
    Groups,
    Jobs,
    JsonFile,
    Keyword,
    LedgerFolder,
    MatrixFile,
    Paths,
    Record,
    Shard,
    Slurm,
    StepOf,
    Strict,
    require_linux,
    several,
)


def command(
    paths: Paths = None,
    python: Annotated[list[str] | None, several("EXE", "Run in this interpreter.")] = None,
    torch: Annotated[list[str] | None, several("VERSION", "Install this torch and run.")] = None,
    env: Environments = None,
    group: Groups = None,
    keyword: Keyword = None,
    stop_early: Annotated[bool, Option("-x", help="Stop at a worse or missing result.")] = False,
    jobs: Jobs = None,
    fresh: Fresh = False,
    record: Record = False,
    strict: Strict = False,
    free: Free = False,
    resume: Annotated[bool, Option("--resume", help="Carry on with the last run.")] = False,
    shard: Shard = None,
    slurm: Slurm = False,
    json: JsonFile = None,
    ledger: LedgerFolder = None,
    matrix: MatrixFile = None,
    step_of: StepOf = None,
) -> NoReturn:
    """Run repros, by default in this interpreter, and compare them with the ledger.

    Exit status: 0 fine, 1 something is worse, 2 bad usage, 3 an answer is missing.
    """
    require_linux()
    from harness._commands.run import run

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
        strict=strict,
        free=free,
        resume=resume,
        shard=shard,
        slurm=slurm,
        step_of=step_of,
    )
    raise typer.Exit(run(paths or (), options, keyword=keyword, stop_early=stop_early))
