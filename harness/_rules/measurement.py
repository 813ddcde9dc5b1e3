"""What a run has learnt about one repro in one environment."""

from pydantic import Field

from harness._base.schema import Frozen
from harness._catalogue.header import Remedy
from harness._rules.attempts import Attempt, Attempts
from harness._rules.outcome import Outcome
from harness._rules.policy import Pair
from harness._rules.records import Build, BuildFacts, Record, Records, is_stale


class Measurement(Frozen):
    environment: str
    trial: Attempts  # Of the script as it is, with no remedy. Run folders store this name.
    remedies: dict[str, Attempts] = Field(default_factory=dict)  # By `Remedy.key`.
    # These are None when the header or the environment is broken.
    fingerprint: str | None = None
    platform: str | None = None
    build: Build | None = None
    python: str | None = None
    facts: BuildFacts | None = None
    is_out_of_bounds: bool = False  # Skipped, since the repro's bound on torch excludes this one.
    # Skipped in a team's interpreter that never ran the repro, and has only the bundled record.
    never_ran_here: bool = False
    handoff: Pair | None = None  # Set across two environments. `build` is then the reader's.
    written_by: str | None = None  # The torch of a handoff's writer.
    # The ledger as it was: recording in one step of a run must not change the next step's view.
    prior: Record | None = None
    environment_was_recorded: bool = False

    @classmethod
    def unanswered(cls, environment: str, why: str) -> "Measurement":
        return cls(environment=environment, trial=Attempts.not_made("error", why))

    @property
    def outcome(self) -> Outcome:
        return self.trial.outcome

    @property
    def remedy_outcomes(self) -> dict[str, Outcome]:
        return {key: attempts.confirmed_outcome for key, attempts in self.remedies.items()}

    @property
    def is_in_ledger(self) -> bool:
        """Tell whether the ledger already held this outcome, for this script and this build."""
        prior = self.prior
        return (
            prior is not None
            and (prior.outcome, prior.build) == (self.outcome, self.build)
            and not is_stale(prior.fingerprint, self.fingerprint)
        )

    def attempts_at(self, remedy: Remedy | None) -> Attempts:
        return self.remedies.get(remedy.key, Attempts()) if remedy else self.trial

    def plus(self, attempt: Attempt, remedy: Remedy | None = None) -> "Measurement":
        attempts = self.attempts_at(remedy).plus(attempt)
        if remedy:
            return self.model_copy(update={"remedies": {**self.remedies, remedy.key: attempts}})
        return self.model_copy(update={"trial": attempts})

    def without_answer(self, why: str) -> "Measurement":
        trial = Attempts.not_made("error", why)
        return self.model_copy(update={"trial": trial, "remedies": {}})

    def with_prior(self, records: Records) -> "Measurement":
        """Note what the ledger holds for this environment, before anything is recorded."""
        was_recorded = (self.platform, self.environment) in records.recorded_environments
        recorded = records.handoffs if self.handoff else records.platforms
        update = {
            "prior": recorded.get(self.platform or "", {}).get(self.environment, self.prior),
            "environment_was_recorded": was_recorded or self.environment_was_recorded,
        }
        return self.model_copy(update=update)

    def is_alike(self, other: "Measurement") -> bool:
        """Tell whether two measurements are of the same script, build and platform."""
        same_place = (self.build, self.platform) == (other.build, other.platform)
        same_place = same_place and self.written_by == other.written_by
        return same_place and not is_stale(self.fingerprint, other.fingerprint)

    def as_record(self) -> Record | None:
        if self.build is None or self.fingerprint is None:
            return None
        total = self.trial.total
        return Record(
            outcome=total.outcome,
            build=self.build,
            hits=total.reproduces,
            # An excused failure is no evidence of a fix.
            attempts=total.passes if total.outcome == "passes" else total.attempts - total.skipped,
            remedies=self.remedy_outcomes,
            died=self.trial.died,
            fingerprint=self.fingerprint,
            written_by=self.written_by,
            is_out_of_bounds=self.is_out_of_bounds,
        )
