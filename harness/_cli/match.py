"""`repro match`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from harness._base.errors import FINE, UsageError
from harness._base.files import check_writable, write_output
from harness._catalogue.discovery import bundled_catalogue, default_catalogue, find_repros
from harness._catalogue.repro import ReproFile
from harness._cli._options import JsonFile, LedgerFolder, several
from harness._logs.reader import read_report
from harness._match.answer import matches_as_json, print_matches
from harness._match.matches import find_matches


def command(
    logs: Annotated[
        list[Path],
        Argument(metavar="LOG...", help="Reports, logs or folders of logs of one job. - is stdin."),
    ],
    catalogue: Annotated[
        list[Path] | None,
        several("PATH", "Repros to compare with, in place of ./repros and 'bundled'."),
    ] = None,
    json: JsonFile = None,
    ledger: LedgerFolder = None,
) -> int:
    """Find the cause in a log or a bug report, and the known failures that it looks like.

    Exit status: 0 it was read, whether or not anything matched; 2 bad usage.
    """
    if json and any(json.resolve() == log.resolve() for log in logs):
        raise UsageError(f"{json}: --json would overwrite this log; give another file")
    check_writable(json)
    files: dict[str, ReproFile] = {}
    for path in catalogue or [default_catalogue(), bundled_catalogue()]:
        for file in find_repros([path]):
            files.setdefault(file.name, file)  # A team's repros may be a copy of ours.
    if not files:
        raise UsageError("no repro here; a repro is a .py file with a '# /// script' header")
    report = read_report(logs)
    matches = find_matches(report, list(files.values()), ledger)
    write_output(json, matches_as_json(report, matches))
    print_matches(report, matches)
    return FINE
