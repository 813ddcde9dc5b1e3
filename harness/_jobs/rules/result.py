"""The answer for one job and one upgrade, as reports and the JSON give it."""

from typing import Literal

from pydantic import Field

from harness._base.schema import Frozen
from harness._jobs.rules.comparison import Point, What
from harness._jobs.rules.cost import Cost, Measure
from harness._rules.effect import Effect

JobOutcome = Literal["agrees", "diverges", "fails", "unanswered"]
ResumeOutcome = Literal["passes", "fails", "unanswered"]


class ResumeProblem(Frozen):
    """What became of a job, or of resuming it, in one line and its details."""

    reason: str
    details: tuple[str, ...] = ()


class Resume(Frozen):
    forward: ResumeOutcome  # Written on the old release, and read on the new.
    back: ResumeOutcome
    own: ResumeOutcome | None = None  # Written and read on the new release. Format 1 has none.

    @property
    def on_new(self) -> set[ResumeOutcome]:
        return {self.forward, self.own or self.forward}


class Place(Frozen):
    file: str
    line: int


class Touched(Frozen):
    """A repro whose triggers fired while the job ran."""

    repro: str
    title: str
    certainty: Literal["yes", "maybe"]
    sites: tuple[Place, ...]
    doubt: str | None = None
    effect: Effect = "missing"  # Of this upgrade on the repro.
    is_silent: bool = False
    remedy: str | None = None


class JobResult(Frozen):
    name: str
    outcome: JobOutcome
    step: int | None = None
    what: What | None = None
    reason: str
    details: tuple[str, ...] = ()
    extent: str | None = None  # What agrees and how far. Format 1 has none.
    not_compared: tuple[str, ...] = ()
    resume: Resume | None = None
    resume_findings: dict[str, ResumeProblem] = Field(default_factory=dict)  # Unless it passes.
    command: str = ""
    current: str = ""
    environment: str = ""
    costs: dict[Measure, Cost] = Field(default_factory=dict)
    touches: tuple[Touched, ...] = ()
    warnings: tuple[str, ...] = ()  # Only on the new release.
    notes: tuple[str, ...] = ()
    losses: tuple[Point, ...] = ()
    logs: str | None = None  # A folder.
    accepted: str | None = None
    is_known: bool = False  # In a nightly run: the night before had the same problems.

    @property
    def has_steps(self) -> bool:
        return bool(self.losses) or "step_time" in self.costs

    @property
    def problems(self) -> list[str]:
        """Name what is worse on the new release."""
        found = [" ".join(filter(None, (self.outcome, self.what)))] * (
            self.outcome in ("diverges", "fails")
        )
        found += ["resume"] * bool(self.resume and "fails" in self.resume.on_new)
        return found + [measure for measure, cost in self.costs.items() if cost.is_over_limit]
