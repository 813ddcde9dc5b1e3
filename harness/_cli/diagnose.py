"""The options of `repro diagnose`."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from harness._catalogue.header import MAX_RANKS
from harness._cli._common import (
    JsonFile,
    require_linux,
)


def command(
    script: Annotated[Path, Argument(help="Any script that torchrun can run.")],
    args: Annotated[list[str] | None, Argument(help="Its arguments, after --.")] = None,
    ranks: Annotated[
        int, Option("-n", "--ranks", min=1, max=MAX_RANKS, help="Processes to start.")
    ] = 2,
    python: Annotated[str | None, Option(metavar="EXE", help="Default: this interpreter.")] = None,
    timeout: Annotated[float, Option(min=0, help="Seconds that it may run.")] = 600,
    stall: Annotated[float, Option(min=0, help="Seconds of standstill that are a hang.")] = 10,
    json: JsonFile = None,
) -> NoReturn:
    """Run a script once, and say which rank failed first or where each one hangs.

    Exit status: 0 it ran to its end, 1 it failed or hung, 2 bad usage, 3 no answer.
    """
    require_linux()
    from harness._commands.diagnose import diagnose

    raise typer.Exit(
        diagnose(
            script,
            args or (),
            ranks=ranks,
            python=python,
            timeout=timeout,
            stall=stall,
            json_file=json,
        )
    )
