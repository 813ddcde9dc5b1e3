"""A ledger on disk: `ledger/PLATFORM/ENVIRONMENT.json`."""

import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from harness._base.errors import UsageError
from harness._base.files import locked, write_atomically
from harness._base.schema import Frozen, first_problem
from harness._rules.records import Record, merged

_FORMAT = 1
Contents = dict[str, dict[str, dict[str, Record]]]


class _File(Frozen):
    format: int
    records: dict[str, Record]


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self) -> Contents:
        """Return every record, by platform, environment and repro."""
        platforms: Contents = {}
        for path in sorted(self.folder.glob("*/[!.]*.json")):
            platforms.setdefault(path.parent.name, {})[path.stem] = _read(path)
        return platforms

    def record(self, platform: str, environment: str, new: Mapping[str, Record]) -> None:
        path = self.folder / platform / f"{environment}.json"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with locked(path.parent):
                old = _read(path) if path.exists() else {}
                records = dict(old)
                for repro, record in new.items():
                    if kept := merged(old.get(repro), record):
                        records[repro] = kept
                if records != old:
                    write_atomically(path, _serialised(records), durable=True)
        except OSError as error:
            raise UsageError(f"{path}: cannot record: {error.strerror}") from None


def _read(path: Path) -> dict[str, Record]:
    try:
        document = json.loads(path.read_bytes())
        if isinstance(document, dict) and document.get("format", _FORMAT) != _FORMAT:
            raise UsageError(
                f"{path}: has format {document['format']}, and this version reads format "
                f"{_FORMAT}; upgrade torch-repro-harness"
            )
        return _File.model_validate(document).records
    except ValidationError as error:
        problem = str(first_problem(error))
    except (OSError, ValueError, RecursionError) as error:
        problem = str(error)
    raise UsageError(f"{path}: {problem}; restore the file, or delete it and record again")


def _serialised(records: Mapping[str, Record]) -> str:
    """Write one line for each repro, so that a diff reads as a list of what changed."""
    lines = ",\n".join(
        f"    {json.dumps(repro)}: "
        + json.dumps(records[repro].model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        for repro in sorted(records)
    )
    return f'{{\n  "format": {_FORMAT},\n  "records": {{\n{lines}\n  }}\n}}\n'
