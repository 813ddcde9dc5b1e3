"""Where a measurement stands among the other sightings of its repro."""

from collections.abc import Mapping
from dataclasses import dataclass

from harness._rules.measurement import Measurement
from harness._rules.outcome import OBSERVED
from harness._store.ledger_file import Record, Sighting, release_of


@dataclass(frozen=True)
class History:
    """All on one platform, and all of the script as it is now."""

    before: tuple[Sighting, ...] = ()  # Oldest first.
    beside: tuple[Sighting, ...] = ()  # The same release.
    after: tuple[Sighting, ...] = ()  # Oldest first.
    own: Sighting | None = None  # The ledger's record for this environment.
    reference: Sighting | None = None
    reference_is_stale: bool = False
    on_current: Sighting | None = None  # Set if this environment is an upgrade from `current`.
    upgrades: tuple[Sighting, ...] = ()  # Set if it is `current`: this run's other environments.
    is_nightly: bool = False

    @property
    def everything(self) -> tuple[Sighting, ...]:
        return (*self.before, *self.beside, *self.after)


def history_of(
    here: Measurement,
    *,
    run: Mapping[str, Measurement],
    ledger: Mapping[str, Record],
    current: str | None,
    is_candidate: bool,
    is_nightly: bool = False,
) -> History:
    """`run` and `ledger` hold this repro by environment; `ledger` is that of here's platform."""
    if here.build is None:
        return History()
    release = release_of(here.build.torch)
    measured = {
        name: record
        for name, other in run.items()
        if name != here.environment
        and other.platform == here.platform
        and (record := _as_witness(other))
    }
    others = {name: record for name, record in ledger.items() if name != here.environment}
    on_current = measured.get(current or "") or others.get(current or "")
    others.update({name: r for name, r in measured.items() if r.outcome in OBSERVED})

    def valid(record: Record | None) -> Record | None:
        return record if record and record.fingerprint == here.fingerprint else None

    own = valid(here.prior)
    elsewhere = [
        sighting
        for record in filter(valid, others.values())
        for sighting in (*record.earlier, record)
    ]
    before: list[Sighting] = []
    beside: list[Sighting] = []
    after: list[Sighting] = []
    for is_own, sightings in ((False, elsewhere), (True, (*own.earlier, own) if own else ())):
        for sighting in (s for s in sightings if s.outcome in OBSERVED):
            rebuilt = is_own and sighting.release == release and sighting.build != here.build
            if sighting.release < release or rebuilt:
                before.append(sighting)
            else:
                (beside if sighting.release == release else after).append(sighting)

    is_newer = on_current is not None and on_current.release < release
    against_current = current not in (None, here.environment) and (
        is_candidate or (is_newer and not here.environment_was_recorded)
    )
    reference = on_current if against_current and not (is_nightly and here.prior) else here.prior
    return History(
        before=tuple(sorted(before, key=lambda sighting: sighting.release)),
        beside=tuple(beside),
        after=tuple(sorted(after, key=lambda sighting: sighting.release)),
        own=own,
        reference=valid(reference),
        reference_is_stale=bool(
            reference and reference.outcome in OBSERVED and not valid(reference)
        ),
        on_current=valid(on_current) if is_candidate or is_newer else None,
        upgrades=tuple(r for r in measured.values() if valid(r))
        if here.environment == current
        else (),
        is_nightly=is_nightly,
    )


def _as_witness(other: Measurement) -> Record | None:
    """Another environment's measurement as evidence. Where there is none, the ledger speaks."""
    record, prior = other.as_record(), other.prior
    if record is None or record.outcome == "error":
        return None
    if prior and prior.fingerprint == record.fingerprint:
        missed = (prior.outcome, record.outcome) == ("reproduces", "passes")
        if missed and prior.build == record.build:
            return prior
        if prior.outcome == record.outcome == "reproduces":
            # One lucky attempt must not make a rare race look certain.
            record = min(
                prior, record, key=lambda seen: seen.hits / max(seen.attempts, 1)
            ).model_copy(update={"build": record.build, "remedies": record.remedies})
    return record.model_copy(update={"outcome": other.trial.confirmed_outcome})
