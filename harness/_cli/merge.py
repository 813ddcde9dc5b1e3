"""The options of `repro merge`."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from harness._base.options import Options
from harness._cli._common import Jobs, JsonFile, Record, Strict, require_linux, several


def command(
    parts: Annotated[
        list[Path],
        Argument(metavar="PART", help="The shards' --json files, or folders that hold their runs."),
    ],
    env: Annotated[list[str] | None, several("NAME", "Expect this entry of matrix.yaml.")] = None,
    group: Annotated[list[str] | None, several("NAME", "Expect this group.")] = None,
    jobs: Jobs = None,
    record: Record = False,
    strict: Strict = False,
    json: JsonFile = None,
    ledger: Annotated[
        Path | None, Option(metavar="DIR", file_okay=False, help="Default: as in the parts.")
    ] = None,
    matrix: Annotated[Path | None, Option(metavar="FILE", help="Default: as in the parts.")] = None,
) -> NoReturn:
    """Join the parts that --shard made into one run, and confirm the flips between them.

    Exit status: 0 fine, 1 something is worse, 2 bad usage, 3 an answer is missing.
    """
    require_linux()
    from harness._commands.merge import merge

    options = Options(
        environments=env or (),
        groups=group or (),
        matrix=matrix,
        ledger=ledger,
        json=json,
        jobs=jobs,
        record=record,
        strict=strict,
    )
    raise typer.Exit(merge(parts, options))
