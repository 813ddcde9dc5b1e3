"""What `repro explore` counts as a finding, and which cases share a cause."""

import ast
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, Field

from harness._base.schema import Frozen, OneOrMore, UserWritten
from harness._catalogue.fields import Line
from harness._rules.effect import SideOutcome, effect_of

CaseOutcome = Literal["right", "wrong", "raises", "hangs", "crashes"]
USUAL_RANKS, MAX_RANKS = 2, 8
OPERATORS = "operators"  # The name of a family.
_MAX_CODE = 100_000
# Two wrong calls of one area often have two causes, so each is shrunk, until this many agree.
_CALLS_OF_A_WIDE_CAUSE = 5
# If ranks end differently, the first of these is the cause and the others follow from it.
_BY_BLAME: tuple[CaseOutcome, ...] = ("crashes", "raises", "hangs", "wrong", "right")
# A case read as a repro whose symptom is a wrong result, and for which an exception is a refusal.
_AS_A_REPRO: dict[CaseOutcome, SideOutcome] = {
    "right": SideOutcome("passes"),
    "wrong": SideOutcome("reproduces"),
    "raises": SideOutcome("refused"),
    "hangs": SideOutcome("differs"),
    "crashes": SideOutcome("differs"),
}


def _python(code: str) -> str:
    try:
        ast.parse(code)
    except SyntaxError as error:
        raise ValueError(f"is not Python: {error.msg}: {(error.text or '').strip()}") from None
    except (RecursionError, MemoryError):
        raise ValueError("is nested too deeply") from None
    return code.strip("\n")


DottedName = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*(\.\w+)*$", max_length=200)]
_Code = Annotated[str, Field(max_length=_MAX_CODE), AfterValidator(_python)]


class Case(UserWritten):
    """What a family draws. docs/reference.md explains each key."""

    code: _Code
    setup: _Code = ""
    ranks: Annotated[int, Field(ge=1, le=MAX_RANKS)] = USUAL_RANKS
    traits: Annotated[tuple[Line, ...], OneOrMore] = ()
    area: Line | None = None
    uses: Annotated[tuple[DottedName, ...], OneOrMore] = ()
    tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 1e-4
    timeout: Annotated[int, Field(ge=1, le=3600)] = 10  # Seconds.
    handoff: bool = False


class Ending(Frozen):
    """How a case ended on one release."""

    outcome: CaseOutcome
    error: str = ""  # For `raises`: the exception, without what differs from case to case.
    reason: str = ""

    def is_like(self, other: "Ending") -> bool:
        return (self.outcome, self.error) == (other.outcome, other.error)


def answer_of_ranks(answers: Sequence[Ending]) -> Ending:
    """Return a case's answer from those of its ranks, given in the order of their arrival."""
    return min(answers, key=lambda answer: _BY_BLAME.index(answer.outcome))


class Trial(Frozen):
    """A case, and how it ended on both releases."""

    family: str
    call: str
    case: Case
    before: Ending
    after: Ending

    @property
    def is_worse(self) -> bool:
        old, new = (_AS_A_REPRO[side.outcome] for side in (self.before, self.after))
        return effect_of(old, new) == "breaks"

    @property
    def is_wrong_on_both(self) -> bool:
        return self.before.outcome == self.after.outcome == "wrong"

    @property
    def area(self) -> str:
        return self.case.area or self.call

    def ends_like(self, other: "Trial") -> bool:
        return self.before.outcome == other.before.outcome and self.after.is_like(other.after)

    def explains(self, other: "Trial") -> bool:
        """Tell whether another trial probably has the cause of this shrunk one.

        One exception is one cause. Other failures say less about themselves, so the other trial
        must also be of the same area, and have every trait that shrinking left in this one.
        """
        if self.family != other.family or not self.ends_like(other):
            return False
        is_in_area = self.area == other.area
        return self.after.outcome == "raises" or (is_in_area and other.has_the_traits_of(self))

    def has_the_traits_of(self, other: "Trial") -> bool:
        return set(other.case.traits) <= set(self.case.traits)


class FoundFailure(Frozen):
    """One cause, with its smallest case."""

    trial: Trial
    calls: tuple[str, ...]  # The calls that showed the failure, the trial's first.
    draft: str | None = None
    known_as: str | None = None  # The catalogue's repro of this failure.
    was_told: bool = False  # On an earlier night.

    @property
    def is_news(self) -> bool:
        return self.trial.is_worse and not (self.known_as or self.was_told)

    def explains(self, trial: Trial) -> bool:
        """Tell whether a trial that has not been shrunk can be taken to have this cause."""
        if not self.trial.explains(trial) or not self._may_hide(trial):
            return False
        if trial.call in self.calls:
            return True
        if trial.after.outcome == "raises":
            return self._covers_area_of(trial)
        return len(self.calls) >= _CALLS_OF_A_WIDE_CAUSE

    def is_same_as(self, other: "FoundFailure") -> bool:
        """Tell whether two findings have shrunk to the same, perhaps in different calls."""
        is_alike = self.trial.explains(other.trial) and other.trial.explains(self.trial)
        is_covered = self._covers_area_of(other.trial) and self._may_hide(other.trial)
        return is_alike and is_covered and self.known_as == other.known_as

    def with_call(self, call: str) -> "FoundFailure":
        return self.model_copy(update={"calls": tuple(dict.fromkeys((*self.calls, call)))})

    def _may_hide(self, trial: Trial) -> bool:
        """Tell whether this finding may stand for a trial, as far as the trial's traits show.

        Two causes can raise one error, so a known finding stands only for trials with its traits.
        """
        return not self.known_as or trial.has_the_traits_of(self.trial)

    def _covers_area_of(self, trial: Trial) -> bool:
        """Tell whether this finding may stand for a trial. A told one hides no other area."""
        return trial.area == self.trial.area or not self.was_told


class Coverage(NamedTuple):
    """What was run of one family."""

    family: str
    calls: int
    calls_run: int
    cases: int
    right_before: int  # Of the cases that FROM ran.
    right_after: int
    first_failure: str  # On FROM.


class Exploration(NamedTuple):
    old: str
    new: str
    seed: int
    seconds: float
    coverage: Sequence[Coverage]
    findings: Sequence[FoundFailure]
    unconfirmed: Sequence[Trial]  # Time ran out before they were shrunk and confirmed.
    not_repeated: Sequence[Trial]  # Run again, they failed too seldom, or on FROM as well.
    trouble: str | None = None  # Why the search ended early.
    was_interrupted: bool = False

    @property
    def news(self) -> list[FoundFailure]:
        return [finding for finding in self.findings if finding.is_news]
