"""The options of `repro upgrade`."""

from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from harness._base.options import Options
from harness._cli._common import (
    Fresh,
    Jobs,
    JsonFile,
    Keyword,
    LedgerFolder,
    MatrixFile,
    Paths,
    require_linux,
    several,
)

_SIDE = "A torch version, an entry of matrix.yaml or an interpreter."


def command(
    old: Annotated[str, Argument(metavar="FROM", help=_SIDE)],
    new: Annotated[str, Argument(metavar="TO", help=_SIDE)],
    paths: Paths = None,
    keyword: Keyword = None,
    require: Annotated[
        list[str] | None, several("TAG", "Exit 3 unless every repro with this tag runs.")
    ] = None,
    packages: Annotated[
        list[str] | None, several("PACKAGE", "Install this on both sides too.", "--with")
    ] = None,
    requirements: Annotated[
        list[Path] | None,
        several("FILE", "Install these on both sides too.", "-r", "--requirements"),
    ] = None,
    offline: Annotated[bool, Option("--offline", help="Answer from the ledger alone.")] = False,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the answer as Markdown.")
    ] = None,
    json: JsonFile = None,
    jobs: Jobs = None,
    fresh: Fresh = False,
    ledger: LedgerFolder = None,
    matrix: MatrixFile = None,
) -> NoReturn:
    """Say what an upgrade breaks, fixes and leaves.

    Exit status: 0 nothing is worse, 1 something is, 2 bad usage, 3 an answer is missing.
    """
    require_linux()
    from harness._commands.upgrade import Request, upgrade

    request = Request(
        old=old,
        new=new,
        paths=paths or (),
        keyword=keyword,
        required_tags=require or (),
        packages=packages or (),
        requirements=requirements or (),
        offline=offline,
        json=json,
        markdown=markdown,
    )
    raise typer.Exit(
        upgrade(request, Options(matrix=matrix, ledger=ledger, jobs=jobs, fresh=fresh))
    )
