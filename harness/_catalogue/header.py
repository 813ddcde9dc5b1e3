"""A repro's PEP 723 header: its keys, their limits, and reading it without running the file."""

import signal
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import rtoml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from pydantic import (
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    ValidationError,
    field_validator,
    model_validator,
)

from harness._base.errors import HeaderError
from harness._base.schema import (
    OneOrMore,
    Problem,
    RequirementText,
    UserWritten,
    first_problem,
    mistake,
    one_of,
    parsed_by,
    suggest,
)
from harness._base.versions import admits
from harness._catalogue.fields import AnyOf, Line, Regex, Variables, Word, choice
from harness._catalogue.parameters import Parameters
from harness._catalogue.triggers import Trigger

SKIP_STATUS = 77
OTHER_DRAWS = "other-random-numbers"  # The tag of a repro whose failure is no break.
MAX_RANKS = 128
REACHES = ("most", "many", "some", "few")  # How many teams write code that can meet a failure.
_KINDS_OF_SYMPTOM = ("raises", "signal", "hangs", "exits", "prints")
_GOES_WITH = {
    "match": ("raises", "signal", "exits"),
    "at": ("raises", "signal"),
    "busy": ("hangs",),
}
_PEP_723_KEYS = ("dependencies", "requires-python")
_Tables = BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)  # Or one.


class Symptom(UserWritten):
    raises: str | None = None
    signal: str | None = None
    hangs: Regex | None = None
    exits: Annotated[StrictInt, Field(ge=0, le=255)] | None = None
    prints: Regex | None = None
    match: Regex | None = None
    at: Regex | None = None
    busy: StrictBool = False
    rank: int | Literal["any", "all"] = "any"
    phase: Annotated[str, choice("run", "exit")] = "run"
    also: tuple["Symptom", ...] = ()

    @property
    def parts(self) -> tuple["Symptom", ...]:
        return (self, *self.also)

    @field_validator("raises")
    @classmethod
    def _class_name(cls, name: str) -> str:
        if not all(word.isidentifier() for word in name.split(".")):
            raise ValueError("must be a class name such as RuntimeError; put its text in 'match'")
        return name.rpartition(".")[2]

    @field_validator("signal")
    @classmethod
    def _signal_name(cls, name: str) -> str:
        full = "SIG" + name.upper().removeprefix("SIG")
        return signal.Signals[one_of(full, list(signal.Signals.__members__))].name

    @field_validator("rank", mode="before")
    @classmethod
    def _rank(cls, rank: Any) -> Any:
        if isinstance(rank, str):
            return int(rank) if rank.isdecimal() else one_of(rank, ("any", "all"))
        if type(rank) is not int or rank < 0:
            raise ValueError('must be a number from 0, "any" or "all"')
        return rank

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        kinds = [key for key in _KINDS_OF_SYMPTOM if getattr(self, key) is not None]
        if len(kinds) != 1:
            raise ValueError(
                f"needs exactly one of {', '.join(_KINDS_OF_SYMPTOM)}, "
                f"but has {' and '.join(kinds) or 'none'}"
            )
        for key, partners in _GOES_WITH.items():
            if getattr(self, key) and kinds[0] not in partners:
                raise mistake(key, f"goes with {' or '.join(partners)}, not with {kinds[0]}")
        if self.exits == SKIP_STATUS:
            raise mistake("exits", f"{SKIP_STATUS} means skipped, so it cannot be a symptom")
        if any(part.also for part in self.also):
            raise mistake("also", "must be a flat list, with no 'also' inside it")
        return self


class Remedy(UserWritten):
    summary: Line
    args: tuple[Word, ...] = ()
    env: Variables = Field(default_factory=dict)

    @property
    def key(self) -> str:
        """Return the remedy's name in the ledger, which survives a rewording of the summary."""
        return " ".join([*(f"{k}={v}" for k, v in sorted(self.env.items())), *self.args])

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.args and not self.env:
            raise ValueError("needs 'args' or 'env' to turn the workaround on")
        return self


class Needs(UserWritten):
    gpus: Annotated[StrictInt, Field(ge=0)] = 0
    programs: tuple[Word, ...] = ()
    modules: tuple[Word, ...] = ()
    machine: str | None = None


class Handoff(UserWritten):
    write: tuple[Word, ...]
    read: tuple[Word, ...]


class InReports(UserWritten):
    """Regexes by which `repro match` tells a repro from its look-alikes."""

    needs: AnyOf = ""  # What the report must show, ignoring case. Used in place of the triggers.
    unless: AnyOf = ""  # What shows that the failure is another one.
    also: AnyOf = ""  # Words that point to the repro more strongly than `reported_as` would count.
    perhaps: AnyOf = ""  # A message that has this failure among its usual causes.


class ReproTable(UserWritten):
    """The `[tool.repro]` table."""

    title: Line
    symptom: Annotated[tuple[Symptom, ...], _Tables] = ()
    # The errors with which a later torch rejects the code.
    refusal: Annotated[tuple[Symptom, ...], _Tables] = ()
    source: str | None = None
    kind: Annotated[str, choice("bug", "change", "pitfall", "environment")] = "bug"
    reach: Annotated[str, choice(*REACHES)] | None = None
    fidelity: Annotated[str, choice("exact", "analogue")] = "exact"
    ranks: Annotated[StrictInt, Field(ge=1, le=MAX_RANKS)] = 2
    env: Variables = Field(default_factory=dict)
    timeout: Annotated[float, Field(gt=0, le=86_400, strict=True)] = 60
    attempts: Annotated[StrictInt, Field(ge=1, le=10_000)] = 1
    fresh: StrictBool = False
    needs: Needs = Field(default_factory=Needs)
    tags: tuple[Line, ...] = ()
    remedy: Annotated[tuple[Remedy, ...], _Tables] = ()
    trigger: Annotated[tuple[Trigger, ...], _Tables] = ()
    handoff: Handoff | None = None
    reported_as: Annotated[tuple[Regex, ...], OneOrMore] = ()
    in_reports: InReports = InReports()
    parameters: Parameters = Field(default_factory=dict)

    @model_validator(mode="after")
    def _ranks_exist(self) -> Self:
        for key in ("symptom", "refusal"):
            for index, symptom in enumerate(getattr(self, key)):
                for position, part in enumerate(symptom.parts):
                    if isinstance(part.rank, int) and part.rank >= self.ranks:
                        also = ("also", position - 1) if position else ()
                        raise mistake(
                            (key, index, *also, "rank"),
                            f"there is no rank {part.rank} with ranks = {self.ranks}; "
                            f"the last is {self.ranks - 1}",
                        )
        return self

    @field_validator("refusal")
    @classmethod
    def _refusals_are_narrow(cls, refusals: tuple[Symptom, ...]) -> tuple[Symptom, ...]:
        for index, refusal in enumerate(refusals):
            if not (refusal.raises and refusal.match):
                raise mistake((index,), "needs 'raises' and 'match': the error that torch gives")
        return refusals


class Header(ReproTable):
    dependencies: tuple[RequirementText, ...] = ()
    requires_python: Annotated[str, parsed_by(SpecifierSet, "a bound such as '>=3.9'")] = ""

    @property
    def symptom_parts(self) -> Iterator[Symptom]:
        return (part for symptom in self.failures for part in symptom.parts)

    @property
    def failures(self) -> tuple[Symptom, ...]:
        """Return every declared failure: the symptoms, and then the refusals."""
        return (*self.symptom, *self.refusal)

    def admits(self, torch: str) -> bool:
        """Tell whether a release is within the bound that `dependencies` puts on torch."""
        requirements = map(Requirement, self.dependencies)
        return all(admits(r.specifier, torch) for r in requirements if r.name.lower() == "torch")

    @property
    def is_canary(self) -> bool:
        """Tell whether the repro is meant to pass. Within one torch, a handoff repro is."""
        return bool(self.handoff or not self.symptom)


def parse_header(source: str) -> Header:
    try:
        document = rtoml.loads(_block(source))  # tomllib would be half the time of `repro list`.
    except ValueError as error:
        hint = "; write a regex in 'single quotes'" if "\\" in str(error) else ""
        raise HeaderError(f"the header is not valid TOML: {error}{hint}") from None
    tools = document.pop("tool", {})
    for key in document:
        if key in ReproTable.model_fields:
            raise HeaderError(f"{key}: belongs below [tool.repro]")
        if key not in _PEP_723_KEYS:
            raise HeaderError(f"{key}: unknown key; {suggest(key, (*_PEP_723_KEYS, 'tool'))}")
    table = tools.get("repro") if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        raise HeaderError("the header has no [tool.repro] table")
    for key in table:
        if key in _PEP_723_KEYS:
            raise HeaderError(f"{key}: belongs above [tool.repro]")
        if key not in ReproTable.model_fields:
            raise HeaderError(f"{key}: unknown key; {suggest(key, ReproTable.model_fields)}")
    try:
        return Header(**table, **{key.replace("-", "_"): document[key] for key in document})
    except ValidationError as error:
        (first, *rest), message = first_problem(error)
        raise HeaderError(Problem((str(first).replace("_", "-"), *rest), message)) from None


def _block(source: str) -> str:
    """Return the header's TOML, padded so that its line numbers are the file's."""
    lines = [line.rstrip() for line in source.split("\n")]
    if (count := lines.count("# /// script")) != 1:
        raise HeaderError(
            f"the file has {count} lines '# /// script'; a repro has one header, which starts "
            "with exactly that line"
        )
    start = lines.index("# /// script") + 1
    if "# ///" not in lines[start:]:
        raise HeaderError("the header does not end with a line '# ///'")
    body = lines[start : lines.index("# ///", start)]
    for number, line in enumerate(body, start + 1):
        if line and not line.startswith("#"):
            raise HeaderError(f"line {number} is inside the header, so it must start with '#'")
    return "\n" * start + "\n".join(line[1:].removeprefix(" ") for line in body)
