"""What is compared of all the files that one run wrote."""

import contextlib
import csv
import hashlib
import math
import pickle
import re
import struct
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePath

from harness._agent.job.stopping import is_log
from harness._jobs.files import tables, tensors
from harness._jobs.files.numbers import (
    SAMPLE,
    Tensor,
    Unreadable,
    Unsupported,
    of_numbers,
    of_tensor,
)
from harness._jobs.rules.runs import FileKey, Stored, WrittenFile

_MAX_NUMBERS = 30_000_000  # Of a run. A file that would begin beyond it is not compared.
_MAX_FILES, _MAX_ENTRIES = 2000, 20_000  # Of a run, and of a file.
_TENSORS: dict[str, Callable[[Path], tensors.Named]] = {
    ".metadata": tensors.in_distributed_checkpoint,
    ".safetensors": tensors.in_safetensors,
    ".npy": tensors.in_npy,
    ".npz": tensors.in_npz,
}
_TABLES = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), tables.in_json),
    **dict.fromkeys((".csv", ".tsv"), tables.in_csv),
    ".txt": tables.in_text,
}
_NO_RESULT = re.compile(
    r"(^|/)(wandb|mlruns|torch_compile_debug|[^/]*cache[^/]*)/|\.py$"
    r"|(trace|profile)[^/]*\.json(\.gz)?$|(log|out|err)[^/]*\.txt$"
    r"|\.distcp$"  # Its checkpoint's index covers it.
)
# An optimizer numbers its parameters in the order in which it got them, which for a set is chance.
_NUMBERED_STATE = re.compile(r"(?<![^.])state\.\d+\.")
_VARYING = re.compile(r"[0-9a-f]{8,}|\d+")  # Dates, steps, scores and ids in a file's name.
# What a generator keeps is up to the release.
_GENERATOR_STATE = re.compile(r"rng|random_state|rand_state", re.IGNORECASE)
_MAX_DIGESTED_BYTES = 200_000_000
_GENERATOR_BYTES = ((5056,), (16,))
_BROKEN = (
    *(Unreadable, OSError, EOFError, ValueError, LookupError, struct.error, csv.Error),
    *(zipfile.BadZipFile, pickle.UnpicklingError, SyntaxError, zlib.error),
)


def read_written(written: Mapping[str, Path]) -> dict[FileKey, WrittenFile]:
    """Read each file that may hold results. Of each kind of name, the last comes first."""
    by_pattern: dict[str, list[str]] = defaultdict(list)
    for name in sorted(written, key=_in_order_of_numbers):
        is_text = is_log(name) and _suffix(name) not in _TABLES and not name.endswith(".txt")
        if not is_text and not _NO_RESULT.search(name) and written[name].is_file():
            by_pattern[_VARYING.sub("#", name)].append(name)
    in_order = sorted(
        (len(names) - place, FileKey(pattern, place), name)
        for pattern, names in by_pattern.items()
        for place, name in enumerate(names)
    )
    files, numbers = {}, 0
    for count, (_, key, name) in enumerate(in_order):
        has_room = numbers < _MAX_NUMBERS and count < _MAX_FILES
        files[key] = file = _read(name, written[name]) if has_room else WrittenFile(name)
        numbers += sum(min(math.prod(e.shape), SAMPLE) for e in (file.entries or {}).values())
    return files


def _in_order_of_numbers(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _suffix(name: str) -> str:
    path = PurePath(name)
    return ".metadata" if path.name == ".metadata" else path.suffix.lower()


def _read(name: str, path: Path) -> WrittenFile:
    shown = name.removesuffix("/.metadata")
    try:
        entries: dict[str, Stored] = {}
        for entry, stored in _entries(_suffix(name), path):
            if _NUMBERED_STATE.search(entry):
                entry = _NUMBERED_STATE.sub("state.*.", entry)
                stored = _in_any_order(stored, entries.pop(entry, None))
            while entry in entries:
                entry += "'"
            entries[entry] = stored
            if len(entries) > _MAX_ENTRIES:
                raise Unsupported
        return WrittenFile(shown, entries)
    # The last three come of a pickle whose classes do more than the stand-ins can.
    except (Unsupported, OverflowError, RecursionError, TypeError, AttributeError):
        return WrittenFile(shown, digest=_digest(path))
    except _BROKEN as error:
        return WrittenFile(shown, error=str(error) or type(error).__name__, digest=_digest(path))


def _in_any_order(stored: Stored, earlier: Stored | None) -> Stored:
    """Return the norm and the size of several tensors together."""
    norm = math.hypot(stored.sketch[0], earlier.sketch[0] if earlier else 0)
    count = math.prod(stored.shape) + (earlier.shape[0] if earlier else 0)
    not_finite = stored.not_finite.union(earlier.not_finite if earlier else ())
    return stored._replace(sketch=(norm, norm), shape=(count,), not_finite=not_finite)


def _digest(path: Path) -> str | None:
    with contextlib.suppress(OSError), path.open("rb") as file:
        if path.stat().st_size <= _MAX_DIGESTED_BYTES:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _entries(suffix: str, path: Path) -> Iterator[tuple[str, Stored]]:
    if suffix in _TABLES:
        yield from ((name, of_numbers(column)) for name, column in _TABLES[suffix](path).items())
        return
    for name, value in _TENSORS.get(suffix, tensors.in_torch_file)(path):
        if not isinstance(value, Tensor):
            yield name, of_numbers([float(value)])
        elif not _is_generator_state(f"{path.name}/{name}", value):
            yield name, of_tensor(value)


def _is_generator_state(name: str, tensor: Tensor) -> bool:
    is_named_so = bool(_GENERATOR_STATE.search(name))
    return tensor.code == "B" and (is_named_so or tensor.shape in _GENERATOR_BYTES)
