"""A header's triggers: what code must do to be affected by the repro's failure."""

import re
from collections.abc import Set
from typing import Annotated, NamedTuple, Self

from pydantic import model_validator

from harness._base.schema import OneOrMore, UserWritten, mistake, must
from harness._catalogue.fields import Line, Regex, choice
from harness._catalogue.patterns import Pattern, parse_pattern

_GOES_WITH = {
    **dict.fromkeys(("catches", "in_file", "gradient"), "uses"),
    **dict.fromkeys(("overrides", "inherits"), "subclasses"),
}
_NO_CLASS = "must be the dotted name of a class, with no arguments"
_Pattern = Annotated[str, must(parse_pattern, "must be a pattern")]
_Class = Annotated[str, must(lambda text: not parse_pattern(text).is_call, _NO_CLASS)]
_Identifier = Annotated[str, must(str.isidentifier, "'{}' must be one word, with no dots")]
_Variable = Annotated[str, must(re.compile(r"\w+(=.+)?").fullmatch, "must be NAME or NAME=VALUE")]


class Variable(NamedTuple):
    """A trigger's environment variable. With no value, any will do."""

    name: str
    value: str

    @classmethod
    def of(cls, written: str) -> Self:
        name, _, value = written.partition("=")
        return cls(name, value)

    @property
    def mention(self) -> re.Pattern[str]:
        """Return a regex for the name, with the `value` of NAME=x, NAME: x or ["NAME"] = "x"."""
        value = r"""["']?\]?\s*[=:,]\s*(?P<quote>["']?)(?P<value>[\w.-]+)"""
        return re.compile(rf"\b{self.name}\b(?:{value})?")

    def accepts(self, value: str) -> bool:
        return not self.value or value.lower() == self.value.lower()


class Trigger(UserWritten):
    """Conditions that must all hold. docs/reference.md explains each."""

    uses: Annotated[tuple[_Pattern, ...], OneOrMore] = ()
    catches: _Identifier | None = None
    in_file: Regex | None = None
    gradient: bool = False
    subclasses: _Class | None = None
    overrides: Annotated[tuple[_Identifier, ...], OneOrMore] = ()
    inherits: Annotated[tuple[_Identifier, ...], OneOrMore] = ()
    variable: _Variable | None = None
    text: Regex | None = None
    backend: Annotated[str, choice("gloo", "nccl")] | None = None
    device: Annotated[str, choice("cpu", "cuda")] | None = None
    when: Line | None = None

    @property
    def patterns(self) -> list[Pattern]:
        return [parse_pattern(text) for text in self.uses]

    def fits_class(self, methods: Set[str], optional: Set[str] = frozenset()) -> bool:
        """Tell whether a subclass's methods can fit. The optional ones are under an `if`."""
        return methods >= set(self.overrides) and (methods - optional).isdisjoint(self.inherits)

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        if not (self.uses or self.subclasses or self.variable or self.text):
            raise ValueError("needs one of uses, subclasses, variable and text")
        for key, partner in _GOES_WITH.items():
            if getattr(self, key) and not getattr(self, partner):
                raise mistake(key, f"goes with {partner}")
        return self
