"""The answer for one repro in one environment, as reports and the JSON give it."""

from collections.abc import Collection, Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from harness._base.errors import FINE, NO_ANSWER, PROBLEM
from harness._base.schema import Frozen
from harness._jobs.rules.result import JobResult
from harness._rules.attempts import RankSummary
from harness._rules.diagnosis import Diagnosis
from harness._rules.effect import Effect, SideOutcome, effect_of
from harness._rules.outcome import OBSERVED, Outcome
from harness._rules.policy import Pair
from harness._rules.verdict import Verdict

FORMAT = 1
Change = Literal["worse", "better", "missing", "new", "same"]


class RemedyResult(Frozen):
    summary: str
    outcome: Outcome
    reason: str


class Result(Frozen):
    repro: str
    environment: str
    torch: str | None
    outcome: Outcome
    verdict: Verdict
    change: Change
    reason: str
    hits: int
    attempts: int
    remedies: tuple[RemedyResult, ...]
    ranks: tuple[RankSummary, ...]
    title: str | None
    platform: str | None
    fresh_attempts: int
    change_reason: str | None
    outcome_on_current: Outcome | None
    diagnosis: Diagnosis | None
    notes: tuple[str, ...]
    file: str | None = None  # As the user would type it where the run was made.
    accepted: str | None = None  # The reason of the `accept` entry that kept it from being worse.
    fixed_in: str | None = None  # The first later release that is known to pass.
    warnings: tuple[str, ...] = ()
    peak_memory: int | None = None
    effect: Effect | None = None  # Of the upgrade from `current` to this environment.
    passed_on: str | None = None  # If `current` skips it: the last release between that passes.
    # Whether `change` is against `current` or the environment's own record. None in an old file.
    is_held_to_current: bool | None = None
    handoff: Pair | None = None  # If it is across two environments.
    kind: str | None = None  # As in its header, and so is `reach`.
    reach: str | None = None

    @model_validator(mode="after")
    def _add_effect(self) -> Self:
        """Work out `effect` for a result that was stored without it."""
        if self.outcome_on_current and not self.effect:
            is_proven = self.verdict == "fixed" or self.change == "better"
            new = SideOutcome(self.outcome, (), self.verdict == "flaky", is_proven)
            object.__setattr__(self, "effect", effect_of(SideOutcome(self.outcome_on_current), new))
        return self

    @property
    def never_started(self) -> bool:
        """Tell whether it is an error with no ranks, which a whole environment can share."""
        return self.outcome == "error" and not self.ranks

    @property
    def is_compared(self) -> bool:
        """Tell whether both `current` and this environment gave an answer about torch."""
        return self.effect != "missing" and {self.outcome, self.outcome_on_current} <= OBSERVED

    def concerns(self, environments: Collection[str]) -> bool:
        """Tell whether it is of one of these environments, alone or as a side of a handoff."""
        return any(name in environments for name in self.handoff or [self.environment])

    def fails_the_run(self, *, strict: bool) -> bool:
        return self.change == "worse" or (strict and self.change == "better")


class Results(Frozen):
    """A `--json` file, and `results.json` in a run's folder."""

    format: int = FORMAT
    current: str | None
    interrupted: bool = False
    results: tuple[Result, ...]
    # By environment: how many repros `--unrecorded` did not run.
    left_out: dict[str, int] = Field(default_factory=dict)
    jobs: tuple[JobResult, ...] = ()


def exit_status(
    results: Sequence[Result], *, strict: bool, is_whole: bool = True, is_part: bool = False
) -> int:
    """Return a run's exit status. A part of the repros cannot tell whether all are skipped."""
    if any(result.fails_the_run(strict=strict) for result in results):
        return PROBLEM
    nothing_ran = not is_part and all(result.outcome == "skipped" for result in results)
    if nothing_ran or not is_whole or any(result.change == "missing" for result in results):
        return NO_ANSWER
    return FINE
