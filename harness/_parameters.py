"""The header key `parameters`: what `repro shrink` may vary, each passed as `--NAME=VALUE`."""

from typing import Self

from pydantic import StrictInt, model_validator

from harness._schema import UserWritten


class Parameter(UserWritten):
    min: StrictInt | None = None
    max: StrictInt | None = None
    choices: tuple[StrictInt | str, ...] = ()

    @model_validator(mode="after")
    def _is_a_range_or_choices(self) -> Self:
        if (self.min, self.max).count(None) != (2 if self.choices else 0):
            raise ValueError("needs 'min' and 'max', or else 'choices'")
        return self


Parameters = dict[str, Parameter]
