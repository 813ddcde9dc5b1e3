"""The options of `repro shrink`."""

from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from harness._cli._common import Fresh, MatrixFile, Paths, require_linux
from harness._cli._environment import Env, Python, Torch, one_environment


def command(
    name: Annotated[str, Argument(help="A name from 'repro list', or a file.")],
    paths: Paths = None,
    budget: Annotated[
        int, Option(metavar="SECONDS", min=1, max=86_400, help="How long it may search.")
    ] = 120,
    fresh: Fresh = False,
    python: Python = None,
    torch: Torch = None,
    env: Env = None,
    matrix: MatrixFile = None,
) -> NoReturn:
    """Find the smallest parameters and fewest ranks that fail, and show which values pass.

    Exit status: 0 found and confirmed, 1 not, 2 bad usage, 3 no answer in the time given.
    """
    require_linux()
    from harness._commands.shrink import shrink

    options = one_environment(python, torch, env, matrix, fresh=fresh)
    raise typer.Exit(shrink(name, paths or (), options, budget=budget))
