"""The options of `repro list`."""

from typing import NoReturn

import typer

from harness._cli._common import (
    Paths,
)


def command(paths: Paths = None) -> NoReturn:
    """List repros with their titles and tags."""
    from harness._commands.browse import list_repros

    raise typer.Exit(list_repros(paths or ()))
