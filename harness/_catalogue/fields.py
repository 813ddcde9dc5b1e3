"""The kinds of value that several keys of a header share."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from harness._base.schema import mistake, one_of


def _regex(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"bad regular expression: {error}") from None
    return text


def _alternatives(value: Any) -> Any:
    return "|".join(map(str, value)) if isinstance(value, list) else value


def _word(value: Any) -> Any:
    """Check a value for a command line or a variable. A number needs no quotes."""
    if isinstance(value, str) and "\0" in value:
        raise ValueError("must not hold a NUL character")
    return str(value) if type(value) is int else value


def _line(text: str) -> str:
    if len(text.strip().splitlines()) != 1:
        raise ValueError("must be one line of text")
    return text.strip()


def _variables(env: dict[str, str]) -> dict[str, str]:
    for name in env:
        if not re.fullmatch(r"[^=\0]+", name):
            raise mistake(name, "is not the name of a variable")
        if name == "PYTHONOPTIMIZE":
            raise mistake(name, "strips asserts, so a wrong result would pass; remove it")
    return env


def choice(*valid: str) -> BeforeValidator:
    return BeforeValidator(lambda word: one_of(word, valid))


Regex = Annotated[str, Field(min_length=1), AfterValidator(_regex)]
AnyOf = Annotated[Regex, BeforeValidator(_alternatives)]  # A regex, or a list of them.
Line = Annotated[str, AfterValidator(_line)]
Word = Annotated[str, BeforeValidator(_word)]
Variables = Annotated[dict[str, Word], AfterValidator(_variables)]
