"""`repro list` and `repro show`, which run nothing."""

from collections.abc import Sequence
from pathlib import Path

from harness._base.errors import HeaderError, UsageError
from harness._base.terminal import say
from harness._catalogue.discovery import LEDGER_FOLDER, find_repro, find_repros


def list_repros(paths: Sequence[Path]) -> int:
    files = find_repros(paths)
    if not files:
        raise UsageError("no repro here; a repro is a .py file with a '# /// script' header")
    width = max(len(file.name) for file in files)
    lines, errors = [], []
    for file in files:
        try:
            header = file.read_header()
        except HeaderError as error:
            errors.append(f"error: {error}")
        else:
            tags = f"  [{', '.join(header.tags)}]" if header.tags else ""
            lines.append(f"{file.name:<{width}}  {header.title}{tags}")
    say("\n".join(lines))
    for line in errors:
        say(line, err=True)
    return 3 if errors else 0


def show_repro(name: str, paths: Sequence[Path], ledger: Path | None) -> int:
    from harness._report.catalogue import show
    from harness._store.ledger_file import Ledger

    file = find_repro(name, paths)
    say("\n".join(show(file, Ledger(ledger or file.root / LEDGER_FOLDER).read())))
    return 0
