"""What a check reports. Every check uses these types, and `gate.py` judges them alike."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pydantic import JsonValue

from harness._base.schema import Frozen
from harness._base.versions import without_label
from harness._base.words import Colour

REPROS = "repros"  # The name of the check that runs the catalogue.
CALLS = "calls"  # Of the findings about single calls, which a job or a suite has beside its own.
Certainty = Literal["yes", "maybe"]
FindingEffect = Literal[
    "breaks",
    "fixes",
    "refused",
    "remains",
    "not compared",  # A repro fails on the new side, and cannot run on the old side.
    "rollback risk",
    "other random numbers",  # From the same seed.
    "flaky",
    "missing",  # There is no answer.
]
Standing = Literal[
    "fails",  # Exit status 1.
    "unanswered",  # Exit status 3.
    "doubt",  # Exit status 3.
    "accepted",
    "told",  # On an earlier night.
    "recorded",  # Already in the ledger, and so no news.
    "no sign",  # The team's code shows no sign of the repro.
    "checked",  # A doubt whose every site a job or a test has run, and found fine.
    "repeat",  # Another finding says the same.
    "noted",
]


class Site(NamedTuple):
    file: str
    cell: int  # In a notebook, counted from 1, and `line` is then within the cell. Otherwise 0.
    line: int

    def __str__(self) -> str:
        cell = f", cell {self.cell}" if self.cell else ""
        return f"{self.file}{cell}:{self.line}"

    def as_json(self) -> dict[str, object]:
        return {"file": self.file, "line": self.line, **({"cell": self.cell} if self.cell else {})}


class Touch(NamedTuple):
    """The signs of one repro in the code."""

    certainty: Certainty
    sites: Sequence[Site]  # The certain sites first.
    doubt: str | None = None  # What it would take for a `maybe` to be true.
    accepted: str | None = None  # The reason, if a comment accepts the repro at every site.
    rank: int = 0  # Among doubts, the lowest comes first.


class Item(NamedTuple):
    """One entry of a list in an answer."""

    text: str
    details: Sequence[str] = ()
    cell: tuple[str, str] | None = None  # The repro and the environment of its result.
    rerun: str | None = None  # The command that shows the failure again.


class LossPoint(Frozen):
    """One step of a plot of two runs' losses. A number that is not finite is None."""

    step: int
    old: float | None
    new: float | None
    difference: float | None  # Relative, as is the limit.
    limit: float | None


class Section(NamedTuple):
    title: str
    items: Sequence[Item]
    colour: Colour = None
    is_minor: bool = False  # Written only with -v, and folded on the page.
    losses: Sequence[LossPoint] = ()  # For the page to plot.
    step: int | None = None


class Side(Frozen):
    """An environment, and the torch that was found in it."""

    name: str
    torch: str | None = None

    def __str__(self) -> str:
        is_plain = self.torch is None or without_label(self.torch) == self.name
        return self.name if is_plain else f"{self.name} (torch {self.torch})"


class Finding(Frozen):
    """One thing that a check found."""

    check: str
    name: str  # The name for an `accept` entry. Empty for a finding about a whole run.
    environment: str
    effect: FindingEffect
    against: Literal["current", "records"] = "current"
    summary: str
    details: tuple[str, ...] = ()
    brief: tuple[str, ...] | None = None  # Replaces the details in a long list.
    cause: str = ""  # A night does not tell a name with the same cause again.
    sites: tuple[Site, ...] = ()
    doubt: str | None = None  # The condition on which the finding is true. None if certain.
    rank: int = 0  # Among doubts, the lowest comes first.
    is_in_ledger: bool | None = None  # None if no ledger holds findings of its kind.
    cell: tuple[str, str] | None = None  # The repro and the environment of its result.
    repros: tuple[str, ...] = ()  # The repros that show the same failure.
    evidence: JsonValue = None  # What its check needs on the next night.
    accepted: str | None = None  # The reason of the `accept` entry.
    standing: Standing = "noted"  # Set by the gate.


class Checked(Frozen):
    """All that one check has to say about one subject in one environment."""

    check: str
    subject: str = ""  # The pytest item's name. Empty for the repros, which are reported together.
    old: Side | None = None  # Set if `new` is an upgrade from `current`.
    new: Side | None = None  # None for what is said about a whole run.
    findings: tuple[Finding, ...] = ()
    covered: str = ""  # For the headline, such as "12 Python files".
    summary: str = ""  # If set, `summary` and `details` are shown in place of the findings.
    details: tuple[Item, ...] = ()
    lead: tuple[str, ...] = ()  # Lines to go below the headline.
    coverage: tuple[Item, ...] = ()
    background: tuple[Section, ...] = ()
    touches: dict[str, Touch] | None = None  # Of the team's code. Other repros have no sign.
    checked_sites: Mapping[str, Sequence[Site]] = {}  # Of doubts, by repro.
    losses: tuple[LossPoint, ...] = ()
    step: int | None = None  # The step at which the runs first differ.
    rerun: str | None = None
    data: dict[str, Any] | None = None  # The check's fields in `--json`.

    @property
    def environment(self) -> str:
        return self.new.name if self.new else ""

    @property
    def own_findings(self) -> list[Finding]:
        """Return the findings that `summary` and `details` stand for."""
        return [each for each in self.findings if self.summary and each.check != CALLS]

    @property
    def listed_findings(self) -> list[Finding]:
        """Return the other findings, which go into the answer's lists."""
        return [each for each in self.findings if not self.summary or each.check == CALLS]

    def item_of(self, finding: Finding) -> str:
        """Return the key, for the nights' memory, of the pytest item that has a finding."""
        return f"{self.environment}/{self.subject or finding.name}"

    def with_finding(self, effect: FindingEffect, summary: str, **fields: object) -> "Checked":
        """Return a copy with one more finding, of this check and environment."""
        own = {"check": self.check, "name": "", "environment": self.environment}
        added = Finding.model_validate({**own, "effect": effect, "summary": summary, **fields})
        return self.model_copy(update={"findings": (*self.findings, added)})
