"""The options of `repro bisect`."""

from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from harness._cli._common import JsonFile, LedgerFolder, MatrixFile, Paths, require_linux


def _release(name: str, purpose: str) -> object:
    return Option(name, metavar="VERSION", help=purpose)


def command(
    name: Annotated[str, Argument(help="A name from 'repro list', or a file.")],
    paths: Paths = None,
    oldest: Annotated[str | None, _release("--from", "The oldest to search. Default: 2.0.")] = None,
    newest: Annotated[str | None, _release("--to", "The newest. Default: the latest.")] = None,
    first: Annotated[str | None, _release("--first", "One that is said to fail.")] = None,
    max_installs: Annotated[int, Option(min=0, metavar="N", help="Then give a range.")] = 12,
    keep: Annotated[bool, Option("--keep", help="Keep the environments that it builds.")] = False,
    json: JsonFile = None,
    ledger: LedgerFolder = None,
    matrix: MatrixFile = None,
) -> NoReturn:
    """Find the release in which a repro starts or stops reproducing.

    Exit status: 0 found, 2 bad usage, 3 only a range, or it reproduces nowhere.
    """
    require_linux()
    from harness._commands.bisect import Request, bisect

    request = Request(
        name, paths or (), oldest, newest, first, max_installs, keep, json, ledger, matrix
    )
    raise typer.Exit(bisect(request))
