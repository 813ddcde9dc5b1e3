"""The recorded outcomes: `ledger/PLATFORM/ENVIRONMENT.json`."""

import contextlib
import fcntl
import functools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from packaging.version import Version
from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from harness._base.errors import UsageError
from harness._base.files import write_atomically
from harness._base.schema import Frozen, first_problem
from harness._rules.outcome import OBSERVED, Outcome

FORMAT = 1


@functools.cache  # A report asks this of each record, for each other record.
def release_of(torch: str) -> Version:
    """Local labels such as `+cpu` do not order releases."""
    return Version(Version(torch).public)


def _version(text: str) -> str:
    Version(text)
    return text


class Build(Frozen):
    torch: Annotated[str, AfterValidator(_version)]
    python: str
    packages: dict[str, str] = Field(default_factory=dict)  # The repro's other dependencies.
    cuda: str | None = None
    cudnn: str | None = None
    nccl: str | None = None


class Sighting(Frozen):
    """What one repro did on one build."""

    outcome: Outcome
    build: Build
    hits: Annotated[int, Field(ge=0)]
    attempts: Annotated[int, Field(ge=0)]
    remedies: dict[str, Outcome] = Field(default_factory=dict)  # By `Remedy.key`.

    @property
    def release(self) -> Version:
        return release_of(self.build.torch)


class Record(Sighting):
    model_config = ConfigDict(extra="allow")  # Fields of a later version survive our writes.

    fingerprint: str
    # The last build under this name with each other outcome: a nightly's memory.
    earlier: tuple[Sighting, ...] = ()


class _File(Frozen):
    format: int
    records: dict[str, Record]


Records = Mapping[str, Record]  # By repro.


def merged(old: Record | None, new: Record) -> Record | None:
    """What the ledger holds once `new` has been recorded over `old`."""
    if new.outcome not in OBSERVED:
        if new.outcome == "error" or (old and old.outcome in OBSERVED):
            return old
        return new
    if old is None or old.fingerprint != new.fingerprint or old.outcome not in OBSERVED:
        return new
    if (old.outcome, old.build, old.remedies) == (new.outcome, new.build, new.remedies):
        # A race's hits vary from run to run, which is no news. More clean attempts are evidence.
        better_founded = new.outcome == "passes" and new.attempts > old.attempts
        return old.model_copy(update={"attempts": new.attempts}) if better_founded else old
    earlier = {sighting.outcome: sighting for sighting in old.earlier}
    if old.build != new.build:
        earlier[old.outcome] = Sighting(
            **{name: getattr(old, name) for name in Sighting.model_fields}
        )
    earlier.pop(new.outcome, None)
    return new.model_copy(update={"earlier": tuple(earlier[each] for each in sorted(earlier))})


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def read(self) -> dict[str, dict[str, Records]]:
        """Every record, by platform and then environment."""
        platforms: dict[str, dict[str, Records]] = {}
        for path in sorted(self.folder.glob("*/[!.]*.json")):
            platforms.setdefault(path.parent.name, {})[path.stem] = _read(path)
        return platforms

    def record(self, platform: str, environment: str, new: Records) -> None:
        path = self.folder / platform / f"{environment}.json"
        try:
            with _locked(path.parent):
                old = _read(path) if path.exists() else {}
                records = dict(old)
                for repro, record in new.items():
                    if kept := merged(old.get(repro), record):
                        records[repro] = kept
                if records != old:
                    write_atomically(path, _serialised(records), durable=True)
        except OSError as error:
            raise UsageError(f"{path}: cannot record: {error.strerror}") from None


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock the folder itself: a lock file would be litter in the user's repository."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _read(path: Path) -> dict[str, Record]:
    try:
        document = json.loads(path.read_bytes())
        if isinstance(document, dict) and document.get("format", FORMAT) != FORMAT:
            raise UsageError(
                f"{path}: has format {document['format']}, and this version reads format "
                f"{FORMAT}; upgrade torch-repro-harness"
            )
        return _File.model_validate(document).records
    except ValidationError as error:
        problem = str(first_problem(error))
    except (OSError, ValueError, RecursionError) as error:
        problem = str(error)
    raise UsageError(f"{path}: {problem}; restore the file, or delete it and record again")


def _serialised(records: Records) -> str:
    """One line for each repro, so that a diff reads as a list of what changed."""
    lines = ",\n".join(
        f"    {json.dumps(repro)}: "
        + json.dumps(records[repro].model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        for repro in sorted(records)
    )
    return f'{{\n  "format": {FORMAT},\n  "records": {{\n{lines}\n  }}\n}}\n'
