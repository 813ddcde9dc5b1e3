"""What several commands declare alike."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness._base.errors import ONLY_ON_LINUX, UsageError


def several(metavar: str, purpose: str, *names: str) -> object:
    return Option(*names, metavar=metavar, help=f"{purpose} May be repeated.")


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
Fresh = Annotated[bool, Option("--fresh", help="A new interpreter for every rank.")]
Record = Annotated[bool, Option("--record", help="Write the outcomes to the ledger.")]
Free = Annotated[bool, Option("--free", help="Remove environments built for this run.")]
Environments = Annotated[list[str] | None, several("NAME", "Run in an entry of matrix.yaml.")]
Groups = Annotated[list[str] | None, several("NAME", "Run in a group of matrix.yaml.")]
Shard = Annotated[
    str | None, Option(metavar="I/N", help="Run one of N parts, for 'repro merge' to join.")
]
Slurm = Annotated[bool, Option("--slurm", help="Run as a Slurm job array, and wait for it.")]
Strict = Annotated[bool, Option("--strict", help="Also exit 1 if a repro got better.")]


def require_linux() -> None:
    if sys.platform != "linux":
        raise UsageError(ONLY_ON_LINUX)
