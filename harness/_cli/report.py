"""The options of `repro report`."""

import gc
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from typer import Argument, Option

from harness._cli._common import LedgerFolder, MatrixFile, StepOf


def command(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="PATH", help="Files or folders. Default: the run's catalogues."),
    ] = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write one offline page.")] = None,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Write a CI summary.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")] = None,
    run: Annotated[
        Path | None,
        Option(metavar="DIR", help="A run's folder, or its name. Default: the last run."),
    ] = None,
    ledger: LedgerFolder = None,
    matrix: MatrixFile = None,
    step_of: StepOf = None,
) -> NoReturn:
    """Print the summary of a run, or write a report of it and the ledger."""
    gc.disable()  # A large report makes millions of objects, and no cycles worth the search.
    from harness._commands.report import report

    status = report(
        matrix,
        step_of,
        paths=paths or (),
        run=run,
        ledger=ledger,
        html=html,
        markdown=markdown,
        junit=junit,
    )
    raise typer.Exit(status)
