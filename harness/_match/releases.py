"""What the ledger knows of a matched repro, and of the torch in the log."""

from collections.abc import Mapping
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from harness._catalogue.discovery import Script
from harness._report.catalogue import records_of
from harness._rules.outcome import OBSERVED, Outcome
from harness._store.ledger_file import Record, Records, release_of


class Known(NamedTuple):
    records: list[Record]  # Of every platform, from the oldest release. None is stale.

    @classmethod
    def of(cls, name: str, script: Script, ledger: Mapping[str, Mapping[str, Records]]) -> "Known":
        records = [
            record
            for platform in records_of(name, ledger).values()
            for record in platform.values()
            if record.fingerprint == script.fingerprint and record.outcome in OBSERVED
        ]
        return cls(sorted(records, key=lambda record: record.release))

    def releases(self, outcome: Outcome) -> list[str]:
        """A pass on one platform does not count where another reproduces."""
        affected = {r.release for r in self.records if r.outcome == "reproduces"}
        found = {record.release for record in self.records if record.outcome == outcome}
        return [
            str(each) for each in sorted(found if outcome == "reproduces" else found - affected)
        ]

    def remedy_passes_on(self, key: str) -> list[str]:
        passed = {r.release for r in self.records if r.remedies.get(key) == "passes"}
        return [str(release) for release in sorted(passed)]

    def reproduces_on(self, torch: str | None) -> bool | None:
        """None unless that very release is recorded. "2.4" means any 2.4.x."""
        try:
            wanted = release_of(torch or "")
        except InvalidVersion:
            return None
        outcomes = {r.outcome for r in self.records if _is_meant(wanted, r.release)}
        return True if "reproduces" in outcomes else False if outcomes == {"passes"} else None


def _is_meant(wanted: Version, recorded: Version) -> bool:
    if len(wanted.release) == 2 and not wanted.is_prerelease:
        return recorded.release[:2] == wanted.release
    return recorded == wanted
