"""Several attempts at one script, and the outcome that they add up to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pydantic import Field

from harness._base.schema import Frozen
from harness._catalogue.header import Symptom
from harness._rules.diagnosis import Diagnosis, describe_failure, diagnose, notes_on
from harness._rules.observation import Collective, End, Observation, Rank
from harness._rules.outcome import OBSERVED, Outcome, outcome_of, printed_symptom
from harness._rules.printed_warnings import warnings_in

_CLEAN_ATTEMPTS_TO_EXCUSE = 2  # An undeclared failure that these do not repeat is only a note.
_MAX_MESSAGE = 2000
_MAX_FRAMES = 40


class Tally(Frozen):
    """How many attempts had each outcome."""

    reproduces: int = 0
    passes: int = 0
    differs: int = 0
    skipped: int = 0
    error: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[Outcome]) -> "Tally":
        return cls.model_validate(Counter(outcomes))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    @property
    def attempts(self) -> int:
        return self.reproduces + self.passes + self.differs + self.skipped + self.error

    @property
    def is_cut_short(self) -> bool:
        """Tell whether an attempt gave no answer, so that more of them would be of no use."""
        return bool(self.skipped or self.error)

    @property
    def keeps_differing(self) -> bool:
        return self.differs > 1 and not self.passes and not self.reproduces

    @property
    def may_be_chance(self) -> bool:
        """Tell whether there is one undeclared failure, and too few other attempts to judge it."""
        others = self.reproduces + self.skipped + self.error
        return self.differs == 1 and not others and self.passes < _CLEAN_ATTEMPTS_TO_EXCUSE

    @property
    def outcome(self) -> Outcome:
        if self.reproduces:
            return "reproduces"
        if self.differs > 1 or (self.differs and self.passes < _CLEAN_ATTEMPTS_TO_EXCUSE):
            return "differs"
        if self.error or not self.attempts:
            return "error"
        return "skipped" if self.skipped else "passes"


class ExceptionSummary(Frozen):
    type: str
    message: str


class RankSummary(Frozen):
    rank: int
    end: End
    exceptions: tuple[ExceptionSummary, ...] = ()
    signal: str | None = None
    status: int | None = None
    stack: tuple[str, ...] = ()
    last_collective: Collective | None = None
    log: str | None = None


class Evidence(Frozen):
    """One attempt, reduced to what a report needs."""

    reason: str
    ranks: tuple[RankSummary, ...] = ()
    diagnosis: Diagnosis | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    peak_memory: int | None = None  # Of the rank that took most.

    def with_logs(self, logs: Iterable[str | None]) -> "Evidence":
        pairs = zip(self.ranks, logs, strict=True)
        ranks = tuple(rank.model_copy(update={"log": log}) for rank, log in pairs)
        return self.model_copy(update={"ranks": ranks})


class Attempt(NamedTuple):
    outcome: Outcome
    observation: Observation
    fresh: bool
    evidence: Evidence

    @classmethod
    def of(cls, observation: Observation, symptoms: Sequence[Symptom], *, fresh: bool) -> "Attempt":
        outcome = outcome_of(observation, symptoms)
        return cls(outcome, observation, fresh, _evidence(observation, outcome, symptoms))

    @property
    def reason(self) -> str:
        return self.evidence.reason


class Attempts(Frozen):
    """All the attempts at one script, or at one of its remedies, in one environment."""

    warm: Tally = Field(default_factory=Tally)
    fresh: Tally = Field(default_factory=Tally)
    evidence: dict[Outcome, Evidence] = Field(default_factory=dict)  # The first of each outcome.
    keeper_was_killed: bool = False

    @classmethod
    def not_made(cls, outcome: Outcome, reason: str) -> "Attempts":
        """Return an outcome that is known without running anything."""
        return cls(fresh=Tally.of([outcome]), evidence={outcome: Evidence(reason=reason)})

    def plus(self, attempt: Attempt) -> "Attempts":
        one = Tally.of([attempt.outcome])
        return Attempts(
            warm=self.warm if attempt.fresh else self.warm + one,
            fresh=self.fresh + one if attempt.fresh else self.fresh,
            evidence={attempt.outcome: attempt.evidence, **self.evidence},
            keeper_was_killed=self.keeper_was_killed or attempt.observation.keeper_was_killed,
        )

    @property
    def total(self) -> Tally:
        return self.warm + self.fresh

    @property
    def outcome(self) -> Outcome:
        return self.total.outcome

    @property
    def ranks_disagree(self) -> bool:
        warm, fresh = self.warm.outcome, self.fresh.outcome
        return warm != fresh and warm in OBSERVED and fresh in OBSERVED

    @property
    def confirmed_outcome(self) -> Outcome:
        """Return the outcome that a user would get: that of fresh ranks, if warm ones disagree."""
        return self.fresh.outcome if self.ranks_disagree else self.outcome


def _evidence(observation: Observation, outcome: Outcome, symptoms: Sequence[Symptom]) -> Evidence:
    diagnosis = diagnose(observation) if observation.ranks else None
    if observation.trouble or diagnosis is None:
        reason = str(observation.trouble)
    elif outcome == "skipped":
        first = observation.failures[0]
        reason = first.last_line or describe_failure(first)
    elif outcome == "passes":
        reason = "every rank ran to the end"
    else:
        reason = printed_symptom(observation, symptoms) or diagnosis.summary
    peaks = [rank.peak_memory for rank in observation.ranks if rank.peak_memory is not None]
    return Evidence(
        reason=reason,
        ranks=tuple(map(_summary, observation.ranks)),
        diagnosis=None if outcome in ("passes", "skipped") or observation.trouble else diagnosis,
        notes=tuple(note for note in notes_on(observation) if note not in reason),
        warnings=warnings_in("\n".join(rank.stderr for rank in observation.ranks)),
        peak_memory=max(peaks, default=None),
    )


def _summary(rank: Rank) -> RankSummary:
    return RankSummary(
        rank=rank.rank,
        end=rank.end,
        exceptions=tuple(
            ExceptionSummary(type=link.types[0], message=link.message[:_MAX_MESSAGE])
            for link in rank.chain
        ),
        signal=rank.signal,
        status=rank.status,
        stack=tuple(map(str, rank.stack[-_MAX_FRAMES:])),
        last_collective=rank.collectives[-1] if rank.collectives else None,
    )
