"""The options of `repro show`."""

from typing import Annotated, NoReturn

import typer
from typer import Argument

from harness._cli._common import (
    LedgerFolder,
    Paths,
)


def command(
    name: Annotated[str, Argument(help="A name from 'repro list', or a file.")],
    paths: Paths = None,
    ledger: LedgerFolder = None,
) -> NoReturn:
    """Show a repro's cause, source, outcomes by release and remedy, and how to run it by hand."""
    from harness._commands.browse import show_repro

    raise typer.Exit(show_repro(name, paths or (), ledger))
