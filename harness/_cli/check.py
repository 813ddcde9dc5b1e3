"""The options of `repro check`."""

from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from harness._cli._common import MatrixFile, Paths, require_linux
from harness._cli._environment import Env, Python, Torch, one_environment


def command(
    name: Annotated[str, Argument(help="A name from 'repro list', or a file.")],
    paths: Paths = None,
    run_all: Annotated[
        bool, Option("--all", help="Compare with every other repro, however long that takes.")
    ] = False,
    python: Python = None,
    torch: Torch = None,
    env: Env = None,
    matrix: MatrixFile = None,
) -> NoReturn:
    """Check that a repro reproduces every time, its remedies pass and its symptom is narrow.

    Exit status: 0 it is good, 1 it has a problem, 2 bad usage, 3 it cannot run here.
    """
    require_linux()
    from harness._commands.check import check

    options = one_environment(python, torch, env, matrix)
    raise typer.Exit(check(name, paths or (), options, run_all=run_all))
