"""What several commands declare alike."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness._errors import ONLY_ON_LINUX, UsageError

Paths = Annotated[
    list[Path] | None,
    Argument(metavar="PATH", help="Files or folders. Default: ./repros, else 'bundled'."),
]
JsonFile = Annotated[Path | None, Option(metavar="FILE", help="Also write the results as JSON.")]
LedgerFolder = Annotated[
    Path | None, Option(metavar="DIR", file_okay=False, help="Default: the catalogue's ledger/.")
]
MatrixFile = Annotated[Path | None, Option(metavar="FILE", help="Default: ./matrix.yaml.")]
Keyword = Annotated[
    str | None, Option("-k", metavar="EXPR", help="Select by name or tag, as in pytest.")
]
Jobs = Annotated[int | None, Option("-j", "--jobs", min=1, help="How many repros compute at once.")]
StepOf = Annotated[str | None, Option(hidden=True)]


def several(metavar: str, purpose: str, *names: str) -> object:
    return Option(*names, metavar=metavar, help=f"{purpose} May be repeated.")


def require_linux() -> None:
    if sys.platform != "linux":
        raise UsageError(ONLY_ON_LINUX)
