"""Everything that a run knows about one repro."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from harness._catalogue.repro import Repro
from harness._rules.late_failures import weighed
from harness._rules.measurement import Measurement
from harness._rules.outcome import OBSERVED
from harness._rules.policy import Policy
from harness._rules.records import Record, Records, is_stale, merged


@dataclass(frozen=True)
class ReproState:
    repro: Repro
    records: Records
    policy: Policy = field(default_factory=Policy)
    measurements: Mapping[str, Measurement] = field(default_factory=dict)  # By environment.

    def plus(self, *measurements: Measurement) -> "ReproState":
        """Return the state with these measurements added, or replacing their environments' own."""
        added = {each.environment: each for each in measurements}
        return replace(self, measurements=weighed({**self.measurements, **added}, self.policy))

    def measured_on(self, platform: str | None) -> Mapping[str, Record]:
        """Return what this run says of each environment of a platform. Errors say nothing."""
        return self._measured.get(platform, {})

    def start_of_upgrade(self, platform: str | None, environment: str) -> Record | None:
        """Return what an upgrade from here is compared with. A pass now beats the ledger."""
        known = self.measured_on(platform).get(environment)
        if known and known.outcome != self.measurements[environment].trial.confirmed_outcome:
            return self.measurements[environment].as_record()
        return known

    @cached_property
    def _measured(self) -> dict[str | None, dict[str, Record]]:
        found: dict[str | None, dict[str, Record]] = defaultdict(dict)
        for name, measurement in self.measurements.items():
            record = measurement.as_record()
            if record and record.outcome != "error" and not measurement.handoff:
                found[measurement.platform][name] = _joined_with_ledger(measurement, record)
        return found


def _joined_with_ledger(measurement: Measurement, record: Record) -> Record:
    """Return a measurement's record, strengthened by what the ledger knew of the same thing."""
    prior = measurement.prior
    if prior and not is_stale(prior.fingerprint, record.fingerprint):
        missed_a_race = (prior.outcome, record.outcome) == ("reproduces", "passes")
        if missed_a_race and prior.build == record.build:
            # The failure stands, and is rarer than was thought.
            return prior.model_copy(update={"attempts": prior.attempts + record.attempts})
        if prior.outcome == record.outcome == "reproduces":
            # One lucky attempt must not make a rare race look certain.
            rarer = min(prior, record, key=lambda r: (r.hits / max(r.attempts, 1), -r.attempts))
            counts = {"hits": rarer.hits, "attempts": rarer.attempts, "earlier": prior.earlier}
            record = record.model_copy(update=counts)
        elif record.outcome in OBSERVED:
            record = merged(prior, record) or record
    return record.model_copy(update={"outcome": measurement.trial.confirmed_outcome})
