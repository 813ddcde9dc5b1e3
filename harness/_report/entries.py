"""The repros that a report covers: their files, their headers and their records."""

import ast
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness._base.errors import HeaderError
from harness._catalogue.discovery import LEDGER_FOLDER, ReproFile, find_repros
from harness._catalogue.header import Header
from harness._report.catalogue import records_of
from harness._rules.result import Result
from harness._store.ledger_file import Ledger, Record


@dataclass(frozen=True)
class Entry:
    name: str
    title: str
    # These are missing if the file is gone or invalid.
    path: Path | None = None
    header: Header | None = None
    fingerprint: str | None = None
    cause: str | None = None
    records: Mapping[str, Mapping[str, Record]] = field(default_factory=dict)  # See `records_of`.


def files_behind(results: Sequence[Result]) -> list[ReproFile]:
    """The catalogues that a run drew on. Where it does not tell, the default one."""
    ran: dict[str, ReproFile] = {}
    for name, typed in dict.fromkeys((result.repro, result.file) for result in results):
        if typed and os.path.isfile(typed):
            path = Path(os.path.abspath(typed))
            readings = (ReproFile(path, root) for root in path.parents)
            ran |= {file.name: file for file in readings if file.name == name}
    # A folder with no ledger may be a home folder, in which one script was run.
    for root in sorted({file.root for file in ran.values()}):
        if (root / LEDGER_FOLDER).is_dir():
            ran = {file.name: file for file in find_repros([root])} | ran
    unplaced = {result.repro for result in results} - ran.keys()
    if unplaced or not results:
        default = {file.name: file for file in find_repros([])}
        if unplaced & default.keys() or not results:
            ran = default | ran
    return list(ran.values())


def read_entries(
    files: Sequence[ReproFile], results: Sequence[Result], ledger: Path | None
) -> list[Entry]:
    folders = {file.root: ledger or file.root / LEDGER_FOLDER for file in files}
    ledgers = {folder: Ledger(folder).read() for folder in set(folders.values())}
    titles = {result.repro: result.title or "" for result in results}
    entries = {name: Entry(name, title) for name, title in titles.items()}
    for file in files:
        name, records = file.name, records_of(file.name, ledgers[folders[file.root]])
        try:
            script = file.read()
        except HeaderError as error:
            entries[name] = Entry(name, str(error), file.path, records=records)
        else:
            header, cause = script.header, ast.get_docstring(script.tree)
            entries[name] = Entry(
                name, header.title, file.path, header, script.fingerprint, cause, records
            )
    return [entries[name] for name in sorted(entries)]
