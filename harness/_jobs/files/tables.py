"""The numbers in JSON, JSON Lines and CSV files, as columns with names."""

import contextlib
import csv
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from harness._jobs.files.numbers import Unsupported

Columns = dict[str, list[float]]

MAX_BYTES = 50_000_000
_MAX_NAMED_KEYS = 50  # An object with more is a column, such as a prediction for each example.


def in_json(path: Path) -> Columns:
    text = _text_of(path)
    try:
        documents = [json.loads(text)]
    except json.JSONDecodeError:  # Many a .json has one object on each line.
        documents = [json.loads(line) for line in text.splitlines() if line.strip()]
    columns: Columns = defaultdict(list)
    _gather(documents, "", columns)
    return columns


def in_csv(path: Path) -> Columns:
    delimiter = "\t" if path.suffix == ".tsv" else ","
    rows = list(filter(None, csv.reader(_text_of(path).splitlines(), delimiter=delimiter)))
    has_header = bool(rows) and all(_number(cell) is None for cell in rows[0])
    names = dict(enumerate(rows[0])) if has_header else {}
    columns: Columns = defaultdict(list)
    for row in rows[has_header:]:
        for index, cell in enumerate(row):
            if (number := _number(cell)) is not None:
                columns[names.get(index) or f"column {index + 1}"].append(number)
    return columns


def in_text(path: Path) -> Columns:
    """Read a text that has nothing but numbers, as from `numpy.savetxt`."""
    return {"": [float(word) for word in _text_of(path).replace(",", " ").split()]}


def _text_of(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise Unsupported
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _number(cell: str) -> float | None:
    with contextlib.suppress(ValueError):
        return float(cell)
    return None


def _gather(value: Any, name: str, columns: Columns) -> None:
    if isinstance(value, dict) and len(value) > _MAX_NAMED_KEYS and _are_ids(value):
        value = [each for _, each in sorted(value.items())]
    if isinstance(value, dict):
        for key, each in value.items():
            _gather(each, f"{name}.{key}".lstrip("."), columns)
    elif isinstance(value, list):
        for each in value:
            _gather(each, name, columns)
    elif type(value) is float or (type(value) is int and abs(value) < 2**63):
        columns[name].append(float(value))


def _are_ids(keys: dict[str, Any]) -> bool:
    return all(any(map(str.isdigit, key)) for key in keys)
