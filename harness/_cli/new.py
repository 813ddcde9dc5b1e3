"""The options of `repro new`."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from harness._base.errors import UsageError
from harness._catalogue.header import MAX_RANKS
from harness._cli._common import MatrixFile, require_linux, several
from harness._cli._environment import Env, Python, Torch, one_environment


def command(
    name: Annotated[str, Argument(metavar="AREA/NAME", help="Becomes repros/AREA/NAME.py.")],
    reports: Annotated[
        list[Path] | None,
        several("REPORT", "A bug report or log, or - for stdin. Nothing in it is run.", "--from"),
    ] = None,
    from_script: Annotated[
        Path | None, Option(metavar="FILE", help="Run this script of yours, and see how it fails.")
    ] = None,
    ranks: Annotated[
        int | None,
        Option("-n", "--ranks", min=1, max=MAX_RANKS, help="Default: as reported, else 2."),
    ] = None,
    timeout: Annotated[
        int | None,
        Option(metavar="SECONDS", min=1, max=86_400, help="For --from-script. Default: 60."),
    ] = None,
    python: Python = None,
    torch: Torch = None,
    env: Env = None,
    matrix: MatrixFile = None,
) -> NoReturn:
    """Write a new repro: from a report, from a script that fails, or else a working template.

    Exit status: 0 written, 1 the script did not fail, 2 bad usage, 3 it gave no answer.
    """
    require_linux()
    if reports and from_script:
        raise UsageError("give --from or --from-script, not both")
    if timeout and not from_script:
        raise UsageError("--timeout goes with --from-script")
    if ranks and not (reports or from_script):
        raise UsageError("--ranks goes with --from or --from-script")
    from harness._commands import new

    options = one_environment(python, torch, env, matrix)
    if from_script:
        raise typer.Exit(new.from_script(name, from_script, options, ranks=ranks, timeout=timeout))
    if reports:
        raise typer.Exit(new.from_report(name, reports, options, ranks=ranks))
    raise typer.Exit(new.from_template(name, options))
