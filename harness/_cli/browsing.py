"""The options of `repro list`, `show`, `diagnose` and `envs`."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from harness._cli.common import (
    JsonFile,
    LedgerFolder,
    Paths,
    require_linux,
    several,
)
from harness._header import MAX_RANKS


def list_command(paths: Paths = None) -> NoReturn:
    """List repros with their titles and tags."""
    from harness._commands.browse import list_repros

    raise typer.Exit(list_repros(paths or ()))


def show_command(
    name: Annotated[str, Argument(help="A name from 'repro list', or a file.")],
    paths: Paths = None,
    ledger: LedgerFolder = None,
) -> NoReturn:
    """Show a repro's cause, source, outcomes by release and remedy, and how to run it by hand."""
    from harness._commands.browse import show_repro

    raise typer.Exit(show_repro(name, paths or (), ledger))


def diagnose_command(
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


def envs_command(
    remove: Annotated[list[str] | None, several("NAME", "Remove this environment.")] = None,
    remove_all: Annotated[bool, Option("--remove-all", help="Remove every one.")] = False,
) -> NoReturn:
    """List or remove the environments that have been built."""
    require_linux()
    from harness._commands.envs import envs

    raise typer.Exit(envs(remove or (), remove_all=remove_all))
