"""Which ledger holds a repro's records: its catalogue's, the one given, or the nights' own."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from harness._base.errors import UsageError
from harness._catalogue.discovery import INSTALLED_CATALOGUE
from harness._catalogue.repro import LEDGER_FOLDER, Repro
from harness._rules.judge import judge, record_to_store
from harness._rules.records import BuildFacts, Record, Records, is_stale
from harness._rules.state import ReproState
from harness._store.ledger import Ledger
from harness._store.run_folder import NIGHTLY_FOLDER

_NIGHTS = NIGHTLY_FOLDER / LEDGER_FOLDER
_HANDOFFS = "handoffs"  # A ledger within each ledger, whose environments are pairs.


class RecordStore:
    """Reads each ledger once, so later writes do not change the records already returned."""

    def __init__(self, ledger: Path | None = None, *, nightly: bool = False) -> None:
        self._ledger = ledger
        self._nightly = nightly
        self._read = cache(lambda folder: Ledger(folder).read())

    def records_for(self, repro: Repro) -> Records:
        """Return a repro's records. A night's record wins, unless only the catalogue's is valid."""
        folders = [self._folder_of(repro), _NIGHTS] if self._nightly else [self._folder_of(repro)]
        found, recorded = self._gather(repro, folders)
        by_age = {
            platform: dict(sorted(records.items(), key=lambda entry: entry[1].release))
            for platform, records in found.items()
        }
        across = [folder / _HANDOFFS for folder in folders if repro.header.handoff]
        return Records(repro.fingerprint, by_age, recorded, self._gather(repro, across)[0])

    def _gather(
        self, repro: Repro, folders: Iterable[Path]
    ) -> tuple[dict[str, dict[str, Record]], set[tuple[str, str]]]:
        """Return a repro's records by platform, and the environments that have any record."""
        found: dict[str, dict[str, Record]] = defaultdict(dict)
        recorded = set()

        def is_valid(record: Record | None) -> bool:
            return record is not None and not is_stale(record.fingerprint, repro.fingerprint)

        for folder in folders:
            for platform, environments in self._read(folder).items():
                for name, records in environments.items():
                    if records:
                        recorded.add((platform, name))
                    record = records.get(repro.name)
                    if record and (is_valid(record) or not is_valid(found[platform].get(name))):
                        found[platform][name] = record
        return dict(found), recorded

    def releases_of(self, repro: Repro, platform: str) -> dict[str, str]:
        """Return the torch of each environment that has any record in a repro's ledger."""
        environments = self._read(self._folder_of(repro)).get(platform, {})
        return {
            name: next(iter(records.values())).build.torch
            for name, records in environments.items()
            if records
        }

    def facts_of(
        self, repros: Iterable[Repro], platform: str, environment: str, torch: str | None
    ) -> BuildFacts | None:
        """Return an environment's facts from the first ledger that has them for this torch."""
        folders = dict.fromkeys(map(self._folder_of, repros))
        recorded = (Ledger(folder).facts(platform, environment) for folder in folders)
        return next((facts for facts in recorded if facts and facts.torch == torch), None)

    def check_writable(self, repros: Iterable[Repro]) -> None:
        if all(_is_read_only(self._folder_of(repro)) for repro in repros):
            raise UsageError("--record: the bundled ledger is read-only; add --ledger DIR")

    def record(self, states: Iterable[ReproState]) -> None:
        files: dict[tuple[Path, str, str], dict[str, Record]] = defaultdict(dict)
        facts: dict[str, BuildFacts] = {}
        for state in states:
            facts |= {name: m.facts for name, m in state.measurements.items() if m.facts}
            folder = _NIGHTS if self._nightly else self._folder_of(state.repro)
            for environment, result in judge(state).items():
                record = record_to_store(result, state.measurements[environment], state.policy)
                if record and result.platform and not _is_read_only(folder):
                    ledger = folder / _HANDOFFS if result.handoff else folder
                    files[ledger, result.platform, environment][result.repro] = record
        for (folder, platform, environment), records in files.items():
            Ledger(folder).record(platform, environment, records, facts.get(environment))

    def _folder_of(self, repro: Repro) -> Path:
        return self._ledger or repro.file.root / LEDGER_FOLDER


def _is_read_only(ledger: Path) -> bool:
    return ledger.is_relative_to(INSTALLED_CATALOGUE)
