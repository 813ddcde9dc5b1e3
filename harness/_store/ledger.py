"""The ledgers that a run reads and writes: each catalogue's own and, for a night, the nights'."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from harness._base.errors import UsageError
from harness._base.options import Options
from harness._catalogue.discovery import INSTALLED_CATALOGUE, LEDGER_FOLDER
from harness._rules.measurement import Measurement
from harness._rules.result import Result
from harness._runner.measure import Repro, Row
from harness._store.ledger_file import Ledger, Record, Records, merged
from harness._store.run_folder import STATE_FOLDER

NIGHTLY_FOLDER = STATE_FOLDER / "nightly"
_NIGHTS = NIGHTLY_FOLDER / LEDGER_FOLDER

_Contents = dict[str, dict[str, Records]]  # By platform and environment.


class Ledgers:
    def __init__(self, repros: Iterable[Repro], options: Options) -> None:
        self._options = options
        by_name = {repro.name: repro for repro in repros}
        self._read = {f: Ledger(f).read() for f in set(map(self._folder, by_name.values()))}
        if options.nightly:
            nights = Ledger(_NIGHTS).read()
            for contents in self._read.values():
                _lay_over(contents, nights, by_name)
        elif options.record and all(map(_is_read_only, self._read)):
            raise UsageError("--record: the bundled ledger is read-only; add --ledger DIR")

    def of(self, repro: Repro) -> _Contents:
        return self._read[self._folder(repro)]

    def record(self, rows: Iterable[Row]) -> None:
        nightly = self._options.nightly
        files: dict[tuple[Path, str, str], dict[str, Record]] = defaultdict(dict)
        for row in rows:
            folder = _NIGHTS if nightly else self._folder(row.repro)
            for environment, result in row.results.items():
                here = row.measurements[environment]
                record = (_night_record if nightly else _record)(result, here)
                if record and here.platform:
                    files[folder, here.platform, environment][row.repro.name] = record
        for (folder, platform, environment), records in files.items():
            if not _is_read_only(folder):
                Ledger(folder).record(platform, environment, records)

    def _folder(self, repro: Repro) -> Path:
        return self._options.ledger or repro.file.root / LEDGER_FOLDER


def _is_read_only(ledger: Path) -> bool:
    return ledger.is_relative_to(INSTALLED_CATALOGUE)


def _lay_over(catalogue: _Contents, nights: _Contents, repros: Mapping[str, Repro]) -> None:
    """Last night's record wins, unless only the catalogue's is of the repro as it is now."""

    def is_valid(name: str, records: Records) -> bool:
        return (
            name in records
            and name in repros
            and records[name].fingerprint == repros[name].fingerprint
        )

    for platform, environments in nights.items():
        for environment, last in environments.items():
            under = catalogue.setdefault(platform, {}).get(environment, {})
            over = {n: r for n, r in last.items() if is_valid(n, last) or not is_valid(n, under)}
            catalogue[platform][environment] = {**under, **over}


def _record(result: Result, here: Measurement) -> Record | None:
    return None if result.verdict == "flaky" else here.as_record()


def _night_record(result: Result, here: Measurement) -> Record | None:
    """What makes tomorrow quiet about tonight's news, but not about an answer that it lacks."""
    record, prior = here.as_record(), here.prior
    if record is None:
        return None
    if result.change == "missing" and prior and prior.fingerprint == record.fingerprint:
        return None
    if result.verdict == "flaky":
        if here.trial.confirmed_outcome == "passes":
            return None
        record = record.model_copy(update={"outcome": here.trial.confirmed_outcome})
    return merged(prior, record)  # The prior may be the catalogue's, which the nights lack.
