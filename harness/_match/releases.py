"""What the ledger knows of a matched repro, and of the torch in the log."""

from typing import NamedTuple

from packaging.version import InvalidVersion

from harness._base.versions import answering_release, release_of
from harness._rules.baseline import baseline_of
from harness._rules.from_ledger import recalled
from harness._rules.outcome import OBSERVED, Outcome
from harness._rules.proof import lacks_proof
from harness._rules.records import Record
from harness._rules.state import ReproState


class RecordedReleases(NamedTuple):
    records: list[Record]  # Of every platform, oldest first. No stale ones or unproven fixes.

    @classmethod
    def of(cls, state: ReproState) -> "RecordedReleases":
        records = []
        for platform in state.records.platforms:
            for name, record in state.records.valid_on(platform).items():
                measurement = recalled(state, platform, name)
                is_doubtful = lacks_proof(measurement, baseline_of(measurement, state))
                if record.outcome in OBSERVED and not is_doubtful:
                    records.append(record)
        return cls(sorted(records, key=lambda record: record.release))

    def releases(self, outcome: Outcome) -> list[str]:
        """List releases with this outcome. Reproducing on any platform overrides a pass."""
        found = {r.release for r in self.records if r.outcome == outcome}
        if outcome != "reproduces":
            found -= {r.release for r in self.records if r.outcome == "reproduces"}
        return [str(release) for release in sorted(found)]

    def remedy_passes_on(self, key: str) -> list[str]:
        passed = {r.release for r in self.records if r.remedies.get(key) == "passes"}
        return [str(release) for release in sorted(passed)]

    def answering(self, torch: str | None) -> list[Record]:
        """Return the records that answer for a release. "2.4" means any 2.4.x."""
        try:
            wanted = release_of(torch or "")
        except InvalidVersion:
            return []
        if len(wanted.release) == 2 and not wanted.is_prerelease:
            return [r for r in self.records if r.release.release[:2] == wanted.release]
        nearest = answering_release(str(wanted), (str(r.release) for r in self.records))
        return [r for r in self.records if str(r.release) == nearest]

    def outcomes_on(self, torch: str | None) -> set[Outcome]:
        return {record.outcome for record in self.answering(torch)}

    def reproduces_on(self, torch: str | None) -> bool | None:
        outcomes = self.outcomes_on(torch)
        return True if "reproduces" in outcomes else False if outcomes == {"passes"} else None
