"""A ledger on disk: `ledger/PLATFORM/ENVIRONMENT.json`."""

import json
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness._base.errors import UsageError
from harness._base.files import locked, write_atomically
from harness._base.schema import Frozen, first_problem
from harness._rules.records import BuildFacts, Record, merged

_FORMAT = 1
Contents = dict[str, dict[str, dict[str, Record]]]


class _File(Frozen):
    format: int
    facts: BuildFacts | None = None
    records: dict[str, Record]


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self) -> Contents:
        """Return every record, by platform, environment and repro."""
        platforms: Contents = {}
        for path in sorted(self.folder.glob("*/[!.]*.json")):
            platforms.setdefault(path.parent.name, {})[path.stem] = _read(path).records
        return platforms

    def facts(self, platform: str, environment: str) -> BuildFacts | None:
        path = self.folder / platform / f"{environment}.json"
        return _read(path).facts if path.exists() else None

    def record(
        self,
        platform: str,
        environment: str,
        new: Mapping[str, Record],
        facts: BuildFacts | None = None,
    ) -> None:
        path = self.folder / platform / f"{environment}.json"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with locked(path.parent):
                old = _read(path) if path.exists() else _File(format=_FORMAT, records={})
                records = dict(old.records)
                for repro, record in new.items():
                    if kept := merged(old.records.get(repro), record):
                        records[repro] = kept
                # A build that left no record, as when it skipped everything, leaves no facts.
                if not facts or all(each.build.torch != facts.torch for each in records.values()):
                    facts = old.facts
                if (records, facts) != (old.records, old.facts):
                    write_atomically(path, _serialised(records, facts), durable=True)
        except OSError as error:
            raise UsageError(f"{path}: cannot record: {error.strerror}") from None


def _read(path: Path) -> _File:
    try:
        data = path.read_bytes()
        document = json.loads(data, object_pairs_hook=partial(_without_repeats, path, data))
        if isinstance(document, dict) and document.get("format", _FORMAT) != _FORMAT:
            raise UsageError(
                f"{path}: has format {document['format']}, and this version reads format "
                f"{_FORMAT}; upgrade torch-repro-harness"
            )
        return _File.model_validate(document)
    except ValidationError as error:
        problem = str(first_problem(error))
    except (OSError, ValueError, RecursionError) as error:
        problem = str(error)
    raise UsageError(f"{path}: {problem}; restore the file, or delete it and record again")


def _without_repeats(path: Path, data: bytes, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a key that is given twice, as a merge conflict can leave it."""
    table = dict(pairs)
    if len(table) == len(pairs):
        return table
    (key, _), *_ = Counter(key for key, _ in pairs).most_common()
    spellings = [json.dumps(key, ensure_ascii=plain).encode() for plain in (True, False)]
    lines = [n for n, line in enumerate(data.splitlines(), 1) if any(s in line for s in spellings)]
    first, again = (lines * 2)[:2] or (1, 1)
    raise UsageError(f"{path}:{again}: '{key}' is also on line {first}; delete the wrong one")


def _serialised(records: Mapping[str, Record], facts: BuildFacts | None) -> str:
    """Write one line for each repro, so that a diff reads as a list of what changed."""
    lines = ",\n".join(
        f"    {json.dumps(name)}: {_line(records[name])}" for name in sorted(records)
    )
    head = f'  "format": {_FORMAT},\n' + (f'  "facts": {_line(facts)},\n' if facts else "")
    return f'{{\n{head}  "records": {{\n{lines}\n  }}\n}}\n'


def _line(data: Frozen) -> str:
    return json.dumps(data.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
