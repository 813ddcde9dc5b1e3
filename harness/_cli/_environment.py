"""The options of a command that runs in one environment."""

from pathlib import Path
from typing import Annotated

from typer import Option

from harness._base.options import Options

# Lists, so that a second one is refused and does not silently replace the first.
Python = Annotated[
    list[str] | None, Option(metavar="EXE", help="Run in this interpreter. Default: this one.")
]
Torch = Annotated[list[str] | None, Option(metavar="VERSION", help="Install this torch and run.")]
Env = Annotated[list[str] | None, Option(metavar="NAME", help="Run in an entry of matrix.yaml.")]


def one_environment(
    python: list[str] | None,
    torch: list[str] | None,
    env: list[str] | None,
    matrix: Path | None,
    *,
    fresh: bool = False,
) -> Options:
    return Options(
        pythons=python or (),
        torches=torch or (),
        environments=env or (),
        matrix=matrix,
        fresh=fresh,
    )
