"""The options of `repro nightly`."""

from typing import Annotated, NoReturn

import typer
from typer import Option

from harness._base.options import Options
from harness._cli._common import (
    Environments,
    Free,
    Groups,
    Jobs,
    JsonFile,
    Keyword,
    LedgerFolder,
    MatrixFile,
    Paths,
    Shard,
    Slurm,
    Strict,
    require_linux,
)


def command(
    paths: Paths = None,
    env: Environments = None,
    group: Groups = None,
    keyword: Keyword = None,
    jobs: Jobs = None,
    strict: Strict = False,
    free: Free = False,
    shard: Shard = None,
    slurm: Slurm = False,
    json: JsonFile = None,
    ledger: LedgerFolder = None,
    matrix: MatrixFile = None,
    only_list: Annotated[
        bool, Option("--list", help="Only print the environments' names, as JSON.")
    ] = False,
) -> NoReturn:
    """Run the group 'nightly', and report what changed since each environment's last night.

    Exit status: 0 nothing is worse, 1 something is, 2 bad usage, 3 an answer is missing.
    """
    require_linux()
    from harness._commands.nightly import list_environments, nightly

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
    raise typer.Exit(
        list_environments(options) if only_list else nightly(paths or (), options, keyword)
    )
