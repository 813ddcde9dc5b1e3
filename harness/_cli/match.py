"""The options of `repro match`."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Argument

from harness._cli._common import JsonFile, several


def command(
    logs: Annotated[
        list[Path],
        Argument(metavar="LOG...", help="Reports, logs or folders of logs of one job. - is stdin."),
    ],
    catalogue: Annotated[
        list[Path] | None,
        several("PATH", "Repros to compare with, in place of ./repros and 'bundled'."),
    ] = None,
    json: JsonFile = None,
) -> NoReturn:
    """Find the cause in a log or a bug report, and the known failures that it looks like.

    Exit status: 0 it was read, whether or not anything matched; 2 bad usage.
    """
    from harness._commands.match import match

    raise typer.Exit(match(logs, catalogue or (), json))
