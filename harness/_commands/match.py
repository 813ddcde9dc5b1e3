"""`repro match`: which known failures a log or a report shows. It runs nothing."""

import json
from collections.abc import Sequence
from pathlib import Path

from harness._base.errors import UsageError
from harness._base.files import check_writable
from harness._catalogue.discovery import (
    ReproFile,
    bundled_catalogue,
    default_catalogue,
    find_repros,
)
from harness._logs.reader import read_report
from harness._match.answer import as_json, print_answer
from harness._match.matches import find_matches


def match(logs: Sequence[Path], catalogues: Sequence[Path], json_file: Path | None) -> int:
    if json_file:
        if any(json_file.resolve() == log.resolve() for log in logs):
            raise UsageError(f"{json_file}: --json would overwrite this log; give another file")
        check_writable(json_file)
    files = _repros_in(catalogues or [default_catalogue(), bundled_catalogue()])
    if not files:
        raise UsageError("no repro here; a repro is a .py file with a '# /// script' header")
    report = read_report(logs)
    matches = find_matches(report, files)
    if json_file:
        json_file.write_text(json.dumps(as_json(report, matches), indent=1))
    print_answer(report, matches)
    return 0


def _repros_in(catalogues: Sequence[Path]) -> list[ReproFile]:
    """Of two with one name the first counts: a team's repros may be a copy of ours."""
    named: dict[str, ReproFile] = {}
    for catalogue in catalogues:
        for file in find_repros([catalogue]):
            named.setdefault(file.name, file)
    return list(named.values())
