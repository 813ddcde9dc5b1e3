"""The answer for one repro in one environment, as reports and the JSON give it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, model_validator

from harness._base.schema import Frozen
from harness._base.versions import release_of
from harness._catalogue.header import REACHES
from harness._rules.attempts import RankSummary
from harness._rules.diagnosis import Diagnosis
from harness._rules.effect import Effect, SideOutcome, effect_of
from harness._rules.outcome import OBSERVED, Outcome
from harness._rules.policy import Pair
from harness._rules.verdict import Verdict

FORMAT = 1
Change = Literal["worse", "better", "missing", "new", "same"]
NewsKind = Literal["worse", "better", "missing", "refused", "flaky", "accepted"]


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
    accepted: str | None = None  # The reason of the `accept` entry that covers the failure.
    fixed_in: str | None = None  # The first later release that is known to pass.
    warnings: tuple[str, ...] = ()
    peak_memory: int | None = None
    effect: Effect | None = None  # Of the upgrade from `current` to this environment.
    passed_on: str | None = None  # If `current` skips the repro: the last pass between the two.
    # Whether `change` is against `current` or the environment's own record. None in an old file.
    is_held_to_current: bool | None = None
    handoff: Pair | None = None  # Set for a result across two environments.
    kind: str | None = None  # `kind` and `reach` are from the repro's header.
    reach: str | None = None
    is_about_draws: bool = False  # Its failure is only that a seed gives other random numbers.

    @model_validator(mode="after")
    def _add_effect(self) -> Self:
        """Work out `effect` for a result that was stored without it."""
        if self.outcome_on_current and not self.effect:
            is_proven = self.verdict == "fixed" or self.change == "better"
            new = SideOutcome(self.outcome, (), self.verdict == "flaky", is_proven)
            object.__setattr__(self, "effect", effect_of(SideOutcome(self.outcome_on_current), new))
        return self

    @property
    def reader(self) -> str:
        """Return the result's environment or, for a handoff, the environment that reads."""
        return self.handoff.reader if self.handoff else self.environment

    @property
    def never_started(self) -> bool:
        """Tell whether the result is an error with no ranks, as when its environment is broken."""
        return self.outcome == "error" and not self.ranks

    @property
    def is_compared(self) -> bool:
        """Tell whether both `current` and this environment gave an answer about torch."""
        return self.effect != "missing" and {self.outcome, self.outcome_on_current} <= OBSERVED

    @property
    def only_draws_differ(self) -> bool:
        """Tell whether all that the upgrade does is to give other random numbers from one seed."""
        has_passed = self.outcome_on_current in ("passes", "skipped") and self.effect == "breaks"
        return self.is_about_draws and self.outcome == "reproduces" and has_passed

    @property
    def news(self) -> NewsKind | None:
        """Return why the result needs attention, or None."""
        if self.change == "worse" or self.change == "better" or self.change == "missing":
            return self.change
        if self.verdict == "flaky":
            return "flaky"
        if self.accepted is not None:
            return "accepted"
        return "refused" if self.change_reason else None


class Results(Frozen):
    """What the repros of a run did. A `--json` file begins with these fields."""

    format: int = FORMAT
    current: str | None
    interrupted: bool = False
    results: tuple[Result, ...]
    # By environment: how many repros `--unrecorded` did not run.
    left_out: dict[str, int] = Field(default_factory=dict)


def by_environment(results: Iterable[Result]) -> dict[str, list[Result]]:
    """Group results by environment, from the oldest release. Handoffs come last."""
    groups: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        groups[result.environment].append(result)

    def age(name: str) -> tuple[object, ...]:
        torch = next((result.torch for result in groups[name] if result.torch), None)
        return bool(groups[name][0].handoff), torch is None, release_of(torch or "0"), name

    return {name: groups[name] for name in sorted(groups, key=age)}


def place_by_reach(reach: str | None) -> int:
    """Return where a repro comes in a list. A team's own repros state no reach, and lead."""
    return (None, *REACHES).index(reach)
