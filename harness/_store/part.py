"""A part of a run on disk: what it was to cover, and the measurements that it made."""

import functools
import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from harness._base.errors import UsageError
from harness._base.files import shown, write_atomically
from harness._base.options import Options
from harness._base.schema import Frozen
from harness._base.shard import Shard
from harness._catalogue.discovery import INSTALLED_CATALOGUE
from harness._catalogue.repro import Repro
from harness._environments.matrix import Environment, Environments
from harness._rules.attempts import Attempts, RankSummary
from harness._rules.finding import Checked
from harness._rules.measurement import Measurement
from harness._rules.result import Results
from harness._store.run_folder import RunFolder

_PLAN = "part.json"
_PACKAGE = Path(__file__).parent.parent
_ENDS_A_JOB = {"SIGHUP", "SIGINT", "SIGKILL", "SIGTERM"}


class PartPlan(Frozen):
    """What the whole run covers. Every part holds a copy, so the merge notices a lost part."""

    format: Literal[1] = 1
    code: str
    paths: tuple[Path, ...]
    ledger: Path | None
    matrix: Path | None
    repros: dict[str, str]  # A digest of each repro, in every shard.
    environments: tuple[Environment, ...]
    current: str | None
    candidates: tuple[str, ...]
    shard: Shard
    fresh: bool
    nightly: bool
    subjects: tuple[str, ...] = ()  # Of the other checks, as far as they are selected.

    @classmethod
    def of(
        cls,
        paths: Sequence[Path],
        repros: Sequence[Repro],
        environments: Sequence[Environment],
        options: Options,
        matrix: Environments,
        shard: Shard,
        subjects: Sequence[str] = (),
    ) -> "PartPlan":
        return cls(
            code=_code_digest(),
            paths=tuple(Path(shown(path)) for path in paths),
            ledger=options.ledger and Path(shown(options.ledger)),
            matrix=options.matrix and Path(shown(options.matrix)),
            repros={repro.name: _digest(repro) for repro in repros},
            environments=tuple(environments),
            current=matrix.current,
            candidates=matrix.candidates,
            shard=shard,
            fresh=options.fresh,
            nightly=options.nightly,
            subjects=tuple(subjects),
        )

    def save(self, folder: RunFolder) -> None:
        write_atomically(folder.path / _PLAN, self.model_dump_json(indent=1))

    def is_saved_in(self, folder: RunFolder) -> bool:
        path = folder.path / _PLAN
        return path.exists() and path.read_text("utf-8") == self.model_dump_json(indent=1)

    def check(self, repros: Sequence[Repro], matrix: Environments, source: object) -> None:
        """Refuse a harness, a catalogue or a reference that is not the one planned with."""
        if (self.current, self.candidates) != (matrix.current, matrix.candidates):
            raise UsageError(
                f"{source}: made with another 'current' or other candidates; "
                "give its matrix.yaml with --matrix"
            )
        if self.code != _code_digest():
            raise UsageError(
                f"{source}: made by another version of the harness; use one version throughout"
            )
        here = {repro.name: _digest(repro) for repro in repros}
        if other := [name for name, digest in self.repros.items() if here.get(name) != digest]:
            raise UsageError(
                f"{source}: made from another catalogue, where {other[0]} is not as it is here; "
                "use one checkout throughout"
            )


class _Contents(Frozen):
    plan: PartPlan
    measurements: tuple[tuple[str, Measurement], ...]  # Each with its repro's name.
    checked: tuple[Checked, ...] = ()


class _PartResults(Results):
    """The `--json` file of a shard."""

    part: _Contents


@dataclass(frozen=True)
class Part:
    source: Path
    plan: PartPlan
    measurements: Sequence[tuple[str, Measurement]]
    is_whole: bool
    checked: Sequence[Checked] = ()

    def answers(self) -> Iterator[tuple[str, Measurement]]:
        """Yield what this part measured itself, except what its cancellation spoilt."""
        environments = {environment.name for environment in self.plan.environments}
        for name, measurement in self.measurements:
            sides = measurement.handoff or [measurement.environment]
            is_own = name in self.plan.repros and environments.issuperset(sides)
            if is_own and not _was_cut_off(measurement, self.is_whole):
                yield name, measurement


def as_json(plan: PartPlan, folder: RunFolder) -> dict[str, Any]:
    """Return what the `--json` file of a shard has besides that of any run."""
    checked = tuple(folder.checked())
    contents = _Contents(plan=plan, measurements=_measurements(folder), checked=checked)
    return {"part": contents.model_dump(mode="json")}


def read_parts(path: Path) -> list[Part]:
    """Read a shard's `--json` file, or every part in and below a folder."""
    try:
        if path.is_dir():
            return [_from_folder(plan.parent) for plan in sorted(path.rglob(_PLAN))]
        document = json.loads(path.read_bytes())
        if not isinstance(document, dict) or "part" not in document:
            raise UsageError(f"{path}: not a part; give the --json file of a run with --shard")
        read = _PartResults.model_validate(document)
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise UsageError(
            f"{path}: damaged, or made by another version of the harness; run that part again"
        ) from None
    part = read.part
    return [Part(path, part.plan, part.measurements, not read.interrupted, part.checked)]


def _from_folder(path: Path) -> Part:
    folder = RunFolder(path)
    plan = PartPlan.model_validate(json.loads((path / _PLAN).read_bytes()))
    return Part(path, plan, _measurements(folder), folder.is_whole, folder.checked())


def _measurements(folder: RunFolder) -> tuple[tuple[str, Measurement], ...]:
    return tuple((result.repro, measurement) for result, measurement in folder.saved())


def _was_cut_off(measurement: Measurement, part_is_whole: bool) -> bool:
    """Tell whether a scheduler's signal spoilt a measurement. Ranks can get the signal first."""
    everything = (measurement.trial, *measurement.remedies.values())
    # A part that is cancelled during its last repro can end whole before its own signal comes.
    if any(attempts.keeper_was_killed for attempts in everything):
        return True
    signals = {r.signal for a in everything for seen in a.evidence.values() for r in seen.ranks}
    return not part_is_whole and (
        bool(signals & _ENDS_A_JOB) or any(a.total.error for a in everything)
    )


def _digest(repro: Repro) -> str:
    """Return a digest of the script and its whole header. A fingerprint omits some keys."""
    header = repro.header.model_dump_json()
    return hashlib.sha256(f"{repro.fingerprint}{header}".encode()).hexdigest()[:16]


@functools.cache
def _code_digest() -> str:
    digest = hashlib.sha256()
    for path in sorted(_PACKAGE.rglob("*.py")):
        if not path.is_relative_to(INSTALLED_CATALOGUE):
            digest.update(path.read_text("utf-8").encode())
    return digest.hexdigest()[:16]


def with_logs_in(folder: Path, repro: str, measurement: Measurement, part: Path) -> Measurement:
    """Copy a measurement's logs from the part's folder, or else from where they were written."""

    def copied(rank: RankSummary) -> str | None:
        written = Path(rank.log or "")
        below = Path(measurement.environment, repro, written.parent.name, f"rank-{rank.rank}.log")
        places = [part / below, written.with_name(below.name)] if rank.log else []
        source, copy = next(filter(Path.is_file, places), None), folder / below
        if source and source != copy:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        return str(copy) if source else None

    def moved(attempts: Attempts) -> Attempts:
        evidence = {o: e.with_logs(map(copied, e.ranks)) for o, e in attempts.evidence.items()}
        return attempts.model_copy(update={"evidence": evidence})

    remedies = {key: moved(attempts) for key, attempts in measurement.remedies.items()}
    return measurement.model_copy(update={"trial": moved(measurement.trial), "remedies": remedies})
