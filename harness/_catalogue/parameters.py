"""The header key `parameters`: what `repro shrink` may vary, each passed as `--NAME=VALUE`."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt, model_validator

from harness._base.schema import UserWritten, mistake
from harness._catalogue.fields import Word

_MAX_PARAMETERS = 16
_MAX_CHOICES = 64
_MAX_BOUND = 10**15
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")


def _choice(value: Any) -> str:
    if type(value) not in (int, str):  # Only the script knows how it spells 1e-3 or true.
        raise ValueError("must be a whole number or text; put it in quotes, as the script takes it")
    return str(value)


_Bound = Annotated[StrictInt, Field(ge=-_MAX_BOUND, le=_MAX_BOUND)]


class Parameter(UserWritten):
    min: _Bound | None = None
    max: _Bound | None = None
    choices: tuple[Annotated[Word, BeforeValidator(_choice)], ...] = ()

    @property
    def values(self) -> Sequence[int | str]:
        """Return the values to try, the simplest first."""
        if self.min is None or self.max is None:
            return self.choices
        return range(self.min, self.max + 1)

    @model_validator(mode="after")
    def _is_a_range_or_choices(self) -> Self:
        if (self.min, self.max).count(None) != (2 if self.choices else 0):
            raise ValueError("needs 'min' and 'max', or else 'choices'")
        if not self.values:
            raise mistake("max", f"must be at least min, which is {self.min}")
        if len(self.choices) > _MAX_CHOICES:
            raise mistake("choices", f"may hold at most {_MAX_CHOICES} values")
        for index, choice in enumerate(self.choices):
            if choice in self.choices[:index]:
                raise mistake("choices", f"holds '{choice}' twice")
        return self


def _named(parameters: dict[str, Parameter]) -> dict[str, Parameter]:
    if len(parameters) > _MAX_PARAMETERS:
        raise ValueError(f"may declare at most {_MAX_PARAMETERS}")
    for name in parameters:
        if not _NAME.fullmatch(name):
            raise mistake(name, "must be an option's name without its dashes, such as batch-size")
    return parameters


Parameters = Annotated[dict[str, Parameter], AfterValidator(_named)]
