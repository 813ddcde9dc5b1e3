"""The options of `repro envs`."""

from typing import Annotated, NoReturn

import typer
from typer import Option

from harness._cli._common import (
    require_linux,
    several,
)


def command(
    remove: Annotated[list[str] | None, several("NAME", "Remove this environment.")] = None,
    remove_all: Annotated[bool, Option("--remove-all", help="Remove every one.")] = False,
) -> NoReturn:
    """List or remove the environments that have been built."""
    require_linux()
    from harness._commands.envs import envs

    raise typer.Exit(envs(remove or (), remove_all=remove_all))
