"""The base classes of our data, and validation errors in words that a user can act on."""

import difflib
import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, NamedTuple

import pydantic
from packaging.requirements import Requirement
from pydantic import AfterValidator, BeforeValidator, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from harness._base.words import first_few

Location = tuple[str | int, ...]

_PLAIN_WORDS = {
    "missing": "is required",
    "tuple_type": "must be a list",
    "model_type": "must be a table of keys and values",
    "dict_type": "must be a table of keys and values",
}


class Frozen(pydantic.BaseModel):
    """Data that we write. Unknown fields are ignored, so that later versions can add some."""

    model_config = pydantic.ConfigDict(frozen=True, defer_build=True)


class UserWritten(Frozen):
    """Data that a person types, where an unknown key is a mistake."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = cls.model_fields
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                raise mistake(key, f"unknown key; {suggest(key, known)}")
        return data


class Problem(NamedTuple):
    location: Location
    message: str

    def __str__(self) -> str:
        path = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in self.location)
        return f"{path.lstrip('.')}: {self.message}" if path else self.message


def mistake(key: str | Location, message: str) -> PydanticCustomError:
    """Return an error, for a model's validator to raise, that names one of its keys."""
    below = (key,) if isinstance(key, str) else key
    return PydanticCustomError("mistake", "{message}", {"below": below, "message": message})


def first_problem(error: ValidationError) -> Problem:
    found = error.errors()[0]
    below = found.get("ctx", {}).get("below", ())
    message = found["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return Problem((*found["loc"], *below), _PLAIN_WORDS.get(found["type"], message))


def suggest(word: str, valid: Iterable[str]) -> str:
    choices = {choice.lower(): choice for choice in valid}
    if close := difflib.get_close_matches(word.lower()[:200], choices, n=1):
        return f"did you mean '{choices[close[0]]}'?"
    return f"choose from {first_few(list(choices.values()), 20) or 'nothing'}"


def one_of(word: Any, valid: Sequence[str]) -> str:
    """Return the member of `valid` that equals `word` in any letter case, or raise ValueError."""
    for choice in valid:
        if str(word).lower() == choice.lower():
            return choice
    raise ValueError(f"'{word}' is unknown; {suggest(str(word), valid)}")


def must(test: Callable[[str], object], problem: str) -> AfterValidator:
    """Return a validator for text that must pass a test. In `problem`, {} stands for the text."""

    def check(text: str) -> str:
        if not test(text):
            raise ValueError(problem.format(text))
        return text

    return AfterValidator(check)


def parsed_by(parse: Callable[[str], object], what: str) -> AfterValidator:
    """Return a validator for text that `parse` must take without a ValueError."""

    @functools.cache  # Most headers have the same few values.
    def check(text: str) -> str:
        try:
            parse(text)
        except ValueError:
            raise ValueError(f"'{text}' is not {what}") from None
        return text

    return AfterValidator(check)


_FILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,99}")
_NO_FILE_NAME = "names a file, so use only letters, digits and . _ + -"
FileName = Annotated[str, must(_FILE_NAME.fullmatch, _NO_FILE_NAME)]
RequirementText = Annotated[str, parsed_by(Requirement, "a requirement such as 'numpy<2'")]
OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
