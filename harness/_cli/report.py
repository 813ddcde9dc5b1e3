"""The options of `repro report`."""

from typing import NoReturn

import typer

from harness._cli._common import MatrixFile, StepOf


def command(matrix: MatrixFile = None, step_of: StepOf = None) -> NoReturn:
    """Print the summary of the last run."""
    from harness._commands.report import report

    raise typer.Exit(report(matrix, step_of))
