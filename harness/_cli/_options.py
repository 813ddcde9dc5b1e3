"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness._base.options import Options


def several(metavar: str, purpose: str, *names: str) -> object:
    return Option(*names, metavar=metavar, help=f"{purpose} May be repeated.")


Paths = Annotated[
    list[Path] | None,
    Argument(metavar="PATH", help="Files or folders. Default: ./repros, else 'bundled'."),
]
_SIDE = "A torch version, an entry of matrix.yaml or an interpreter."
OldSide = Annotated[str, Argument(metavar="FROM", help=_SIDE)]
NewSide = Annotated[str, Argument(metavar="TO", help=_SIDE)]
ReproName = Annotated[str, Argument(help="A name from 'repro list', or a file.")]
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
RecordFlag = Annotated[bool, Option("--record", help="Write the outcomes to the ledger.")]
Free = Annotated[bool, Option("--free", help="Remove environments built for this run.")]
EnvironmentNames = Annotated[list[str] | None, several("NAME", "Run in an entry of matrix.yaml.")]
Groups = Annotated[list[str] | None, several("NAME", "Run in a group of matrix.yaml.")]
ShardOption = Annotated[
    str | None, Option(metavar="I/N", help="Run one of N parts, for 'repro merge' to join.")
]
Slurm = Annotated[bool, Option("--slurm", help="Run as a Slurm job array, and wait for it.")]
Verbose = Annotated[bool, Option("-v", "--verbose", help="List everything, with its details.")]
Strict = Annotated[bool, Option("--strict", help="Also exit 1 if a repro got better.")]


# For commands that run in one environment. They are lists so that a second value is refused.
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
) -> Options:
    return Options(pythons=python or (), torches=torch or (), environments=env or (), matrix=matrix)
