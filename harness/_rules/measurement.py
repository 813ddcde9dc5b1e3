"""Everything that a run has learnt about one repro in one environment."""

from pydantic import Field

from harness._base.schema import Frozen
from harness._rules.attempts import Evidence, Tally, Trial
from harness._rules.outcome import Outcome
from harness._store.ledger_file import Build, Record


class Measurement(Frozen):
    environment: str
    trial: Trial
    remedies: dict[str, Trial] = Field(default_factory=dict)  # By `Remedy.key`.
    # These are None when the header or the environment is broken.
    fingerprint: str | None = None
    platform: str | None = None
    build: Build | None = None
    python: str | None = None
    # The ledger as it was: recording in one step of a run must not change the next step's view.
    prior: Record | None = None
    environment_was_recorded: bool = False

    @classmethod
    def recalled(cls, environment: str, platform: str, record: Record) -> "Measurement":
        """The ledger's record, in the place of a run."""
        return cls(
            environment=environment,
            trial=_recalled(record.outcome, record.hits, record.attempts),
            remedies={key: _recalled(outcome, 1, 1) for key, outcome in record.remedies.items()},
            fingerprint=record.fingerprint,
            platform=platform,
            build=record.build,
            prior=record,
            environment_was_recorded=True,
        )

    @property
    def outcome(self) -> Outcome:
        return self.trial.outcome

    def is_alike(self, other: "Measurement") -> bool:
        """Of the same script, on the same build and platform."""
        mine, theirs = ((m.fingerprint, m.build, m.platform) for m in (self, other))
        return mine == theirs

    def as_record(self) -> Record | None:
        if self.build is None or self.fingerprint is None:
            return None
        total = self.trial.total
        return Record(
            outcome=self.outcome,
            build=self.build,
            hits=total.reproduces,
            # An excused failure is no evidence of a fix.
            attempts=total.passes if self.outcome == "passes" else total.attempts - total.skipped,
            remedies={key: trial.confirmed_outcome for key, trial in self.remedies.items()},
            fingerprint=self.fingerprint,
        )


def _recalled(outcome: Outcome, hits: int, attempts: int) -> Trial:
    counts = {outcome: max(attempts, 1)}
    if outcome == "reproduces" and 0 < hits < attempts:
        counts = {"reproduces": hits, "passes": attempts - hits}
    evidence = Evidence(reason=f"recorded as '{outcome}'")
    return Trial(fresh=Tally(**counts), evidence={outcome: evidence})
