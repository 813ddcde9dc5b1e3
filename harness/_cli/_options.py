"""The arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

from harness._base.errors import UsageError
from harness._base.files import can_write_in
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
DRAFTS = Path("drafts")
Drafts = Annotated[Path, Option(metavar="DIR", file_okay=False, help="Where draft repros go.")]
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
Verbose = Annotated[bool, Option("-v", "--verbose", help="List everything, with its details.")]
_Command = Callable[..., int]
_Values = list[str] | None


def _switch(name: str, purpose: str) -> object:
    return Annotated[bool, Option(name, help=purpose)]


def _once(name: str, metavar: str, purpose: str) -> object:
    """Return a flag for one value. The flag fills a list, so that a second value is refused."""
    return Annotated[_Values, Option(name, metavar=metavar, help=purpose)]


# The flag that sets each field of `Options`.
_FLAGS: dict[str, object] = {
    "pythons": Annotated[_Values, several("EXE", "Run in this interpreter.", "--python")],
    "torches": Annotated[_Values, several("VERSION", "Install this torch and run.", "--torch")],
    "environments": Annotated[_Values, several("NAME", "Run in an entry of matrix.yaml.", "--env")],
    "groups": Annotated[_Values, several("NAME", "Run in a group of matrix.yaml.", "--group")],
    "jobs": Jobs,
    "fresh": Fresh,
    "record": _switch("--record", "Write the outcomes to the ledger."),
    "unrecorded": _switch("--unrecorded", "Run only what has no valid record in the ledger."),
    "strict": _switch("--strict", "Also exit 1 if a repro got better."),
    "free": _switch("--free", "Remove environments built for this run."),
    "resume": _switch("--resume", "Carry on with the last run."),
    "shard": Annotated[
        str | None, Option(metavar="I/N", help="Run one of N parts, for 'repro merge' to join.")
    ],
    "slurm": _switch("--slurm", "Run as a Slurm job array, and wait for it."),
    "json": JsonFile,
    "ledger": LedgerFolder,
    "matrix": MatrixFile,
    "step_of": StepOf,
}
ONE_ENVIRONMENT = {
    "pythons": _once("--python", "EXE", "Run in this interpreter. Default: this one."),
    "torches": _once("--torch", "VERSION", "Install this torch and run."),
    "environments": _once("--env", "NAME", "Run in an entry of matrix.yaml."),
}


def with_options(fields: str, **reworded: object) -> Callable[[_Command], _Command]:
    """Give a command the flags of some fields of `Options`, and pass it those as `options`.

    A keyword adds a field whose flag has other words in this command.
    """
    flags = {**reworded, **{field: _FLAGS[field] for field in fields.split()}}

    def decorate(command: _Command) -> _Command:
        @functools.wraps(command)
        def with_flags(**given: Any) -> int:
            values = {field: value for field in flags if (value := given.pop(field)) is not None}
            return command(Options(**values), **given)

        _, *own = inspect.signature(command).parameters.values()
        added = (
            inspect.Parameter(
                field,
                inspect.Parameter.KEYWORD_ONLY,
                default=False if get_args(flag)[0] is bool else None,
                annotation=flag,
            )
            for field, flag in flags.items()
        )
        with_flags.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        return with_flags

    return decorate


def check_drafts(folder: Path) -> None:
    if not can_write_in(folder):
        raise UsageError(f"--drafts {folder}: cannot write there; give another folder")
