"""Several attempts at one script, and the outcome that they add up to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from harness._base.schema import Frozen
from harness._catalogue.header import Header, Symptom
from harness._rules.diagnosis import Diagnosis, describe_failure, diagnose, notes_on
from harness._rules.observation import Collective, End, Observation, Rank
from harness._rules.outcome import (
    FAILURES,
    OBSERVED,
    Outcome,
    disk_trouble,
    is_only_late,
    outcome_of,
    printed_symptom,
)
from harness._rules.printed_warnings import warnings_in

# A single undeclared failure is only a note if this many more attempts do not repeat it. So many
# attempts miss a failure of one in six less than once in a hundred.
_ATTEMPTS_TO_EXCUSE = 30
_QUICK_RETRIES = 2
# torch's teardown has rare races, so a failure after the last line must happen this often, and
# in most attempts, before it counts. In an upgrade, `late_failures.py` decides instead.
LATE_FAILURES_TO_COUNT = 3
_MAX_NOTES = 8
_MAX_MESSAGE = 2000
_MAX_FRAMES = 40


class Tally(Frozen):
    """How many attempts had each outcome."""

    reproduces: int = 0
    refused: int = 0
    passes: int = 0
    differs: int = 0
    skipped: int = 0
    error: int = 0
    late: int = 0  # Failed only after the last line, and too seldom to count.

    @classmethod
    def of(cls, outcomes: Iterable[str]) -> "Tally":
        return cls.model_validate(Counter(outcomes))

    def __add__(self, other: "Tally") -> "Tally":
        if not any(vars(self).values()):  # A record has no warm attempts.
            return other
        return Tally(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    @property
    def failures(self) -> int:
        return self.reproduces + self.refused + self.differs

    @property
    def attempts(self) -> int:
        return self.failures + self.passes + self.skipped + self.error + self.late

    @property
    def is_cut_short(self) -> bool:
        """Tell whether an attempt gave no answer, so that more attempts would be of no use."""
        return bool(self.skipped or self.error)

    @property
    def is_race(self) -> bool:
        return bool(self.failures and self.passes)

    @property
    def keeps_differing(self) -> bool:
        return self.differs > 1 and self.differs == self.attempts

    @property
    def may_be_chance(self) -> bool:
        """Tell whether the outcome rests on one undeclared failure, which may yet be excused."""
        return self.outcome == "differs" and self.differs == 1

    @property
    def needs_a_retry(self) -> bool:
        """Tell whether an undeclared failure has hardly had the chance to repeat."""
        is_late = 0 < self.late < LATE_FAILURES_TO_COUNT and not self.failures
        return (self.may_be_chance or is_late) and self.passes + self.refused < _QUICK_RETRIES

    @property
    def outcome(self) -> Outcome:
        if self.reproduces:
            return "reproduces"
        if self.differs > 1 or (self.differs and self.passes + self.refused < _ATTEMPTS_TO_EXCUSE):
            return "differs"
        if self.refused:
            return "refused"
        if self.error or not (self.passes or self.skipped):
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
    peak_memory: int | None = None  # Of the rank that used the most memory.

    def with_logs(self, logs: Iterable[str | None]) -> "Evidence":
        pairs = zip(self.ranks, logs, strict=True)
        ranks = tuple(rank.model_copy(update={"log": log}) for rank, log in pairs)
        return self.model_copy(update={"ranks": ranks})


@dataclass(frozen=True)
class Attempt:
    outcome: Outcome
    observation: Observation
    fresh: bool
    evidence: Evidence
    seconds: float = 0
    is_late: bool = False  # The attempt failed, but only after the script's last line.
    died: bool = False  # A canary failed, and not by an assertion.
    has_new_seeds: bool = False  # Warm ranks, forked from parents that no other attempt counts.

    @classmethod
    def of(
        cls, observation: Observation, header: Header | None, *, fresh: bool, seconds: float = 0
    ) -> "Attempt":
        """Read an observation. With no header, any failure counts, as it does for a canary."""
        symptoms, refusals = (header.symptom, header.refusal) if header else ((), ())
        declared = [*symptoms, *refusals]
        outcome = outcome_of(observation, symptoms, refusals)
        is_late = outcome in FAILURES and is_only_late(observation, declared)
        raised = (link for first in observation.failures[:1] for link in first.chain[:1])
        has_checked = is_late or any("AssertionError" in link.types for link in raised)
        died = outcome == "reproduces" and not symptoms and not has_checked
        evidence = _evidence(observation, outcome, declared)
        return cls(outcome, observation, fresh, evidence, seconds, is_late, died)

    @property
    def reason(self) -> str:
        return self.evidence.reason

    def without_answer(self, why: str) -> "Attempt":
        observation = replace(self.observation, trouble=why)
        return Attempt.of(observation, None, fresh=self.fresh, seconds=self.seconds)


class LateFailures(Frozen):
    """The attempts that failed only after the last line, whether or not they count."""

    outcome: Outcome
    evidence: Evidence  # Of the first.
    warm: int = 0
    fresh: int = 0


class Attempts(Frozen):
    """All the attempts at one script, or at one of its remedies, in one environment."""

    warm: Tally = Field(default_factory=Tally)
    fresh: Tally = Field(default_factory=Tally)
    evidence: dict[Outcome, Evidence] = Field(default_factory=dict)  # The first of each outcome.
    seconds: float = 0
    late: LateFailures | None = None
    late_reason: str | None = None  # The first failure after the last line.
    late_counts: bool = False  # The tallies hold such failures under their outcome.
    died: bool = False  # In every attempt. See `Attempt.died`.
    keeper_was_killed: bool = False
    with_new_seeds: int = 0  # How many warm passes had new hash seeds. See `Attempt.has_new_seeds`.

    @classmethod
    def not_made(cls, outcome: Outcome, reason: str) -> "Attempts":
        """Return an outcome that is known without running anything."""
        return cls(fresh=Tally.of([outcome]), evidence={outcome: Evidence(reason=reason)})

    @property
    def late_note(self) -> str | None:
        """Describe the failures after the last line that were too few to count."""
        late, attempts = self.total.late, self.total.attempts
        return f"in {late} of {attempts} attempts, {self.late_reason}" if late else None

    def plus(self, attempt: Attempt) -> "Attempts":
        kind = "fresh" if attempt.fresh else "warm"
        tally, evidence, late = getattr(self, kind), dict(self.evidence), self.late
        if attempt.is_late:
            late = late or LateFailures(outcome=attempt.outcome, evidence=attempt.evidence)
            late = late.model_copy(update={kind: getattr(late, kind) + 1})
        if attempt.is_late and not self.late_counts:
            tally += Tally(late=1)
        else:
            tally += Tally.of([attempt.outcome])
            first = evidence.get(attempt.outcome, attempt.evidence)
            notes = tuple(dict.fromkeys(first.notes + attempt.evidence.notes))[:_MAX_NOTES]
            evidence[attempt.outcome] = first.model_copy(update={"notes": notes})
        is_new_pass = attempt.has_new_seeds and attempt.outcome == "passes"
        attempts = Attempts(
            warm=self.warm if attempt.fresh else tally,
            fresh=tally if attempt.fresh else self.fresh,
            evidence=evidence,
            seconds=self.seconds + attempt.seconds,
            late_reason=self.late_reason or (attempt.reason if attempt.is_late else None),
            late=late,
            late_counts=self.late_counts,
            died=attempt.died and (self.died or not self.total.attempts),
            keeper_was_killed=self.keeper_was_killed or attempt.observation.keeper_was_killed,
            with_new_seeds=self.with_new_seeds + is_new_pass,
        )
        is_usual = tally.late >= LATE_FAILURES_TO_COUNT and tally.late > tally.passes
        return attempts.with_late(counts=True) if is_usual else attempts

    def with_late(self, *, counts: bool) -> "Attempts":
        """Return the attempts with every failure after the last line counted, or with none."""
        if (late := self.late) is None or counts == self.late_counts:
            return self
        sign, outcome = 1 if counts else -1, late.outcome
        warm = self.warm + Tally(late=-sign * late.warm, **{outcome: sign * late.warm})
        fresh = self.fresh + Tally(late=-sign * late.fresh, **{outcome: sign * late.fresh})
        evidence = {outcome: late.evidence, **self.evidence}
        if not getattr(warm + fresh, outcome):
            del evidence[outcome]
        update = {"warm": warm, "fresh": fresh, "evidence": evidence, "late_counts": counts}
        return self.model_copy(update=update)

    @property
    def total(self) -> Tally:
        return self.warm + self.fresh

    @property
    def outcome(self) -> Outcome:
        return self.total.outcome

    @property
    def ranks_disagree(self) -> bool:
        """Tell whether warm and fresh ranks give different outcomes, and no race explains it."""
        warm, fresh = self.warm.outcome, self.fresh.outcome
        is_race = self.warm.is_race or self.fresh.is_race
        return warm != fresh and {warm, fresh} <= OBSERVED and not is_race

    @property
    def confirmed_outcome(self) -> Outcome:
        """Return the outcome that a user would get: that of fresh ranks, if warm ones disagree."""
        return self.fresh.outcome if self.ranks_disagree else self.outcome


def _evidence(observation: Observation, outcome: Outcome, symptoms: Sequence[Symptom]) -> Evidence:
    diagnosis = diagnose(observation) if observation.ranks else None
    trouble = observation.trouble
    if outcome == "error":
        trouble = trouble or disk_trouble(observation, is_declared=False)
    if trouble or diagnosis is None:
        reason = str(trouble)
    elif outcome == "skipped":
        first = observation.failures[0]
        reason = first.skip_reason or first.last_line or describe_failure(first)
    elif outcome == "passes":
        reason = "every rank ran to the end"
    else:
        reason = printed_symptom(observation, symptoms) or diagnosis.summary
    told = (reason, *(diagnosis.details if diagnosis else ()))
    peaks = [rank.peak_memory for rank in observation.ranks if rank.peak_memory is not None]
    return Evidence(
        reason=reason,
        ranks=tuple(map(_summary, observation.ranks)),
        diagnosis=None if outcome in ("passes", "skipped") or trouble else diagnosis,
        notes=tuple(note for note in notes_on(observation) if note not in told),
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
