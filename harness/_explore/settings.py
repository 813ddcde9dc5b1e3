"""`explore:` in matrix.yaml."""

from typing import Annotated

from pydantic import Field

from harness._base.schema import OneOrMore, UserWritten

DEFAULT_BUDGET, MAX_BUDGET = 300, 86_400


class ExploreSettings(UserWritten):
    budget: Annotated[int, Field(ge=1, le=MAX_BUDGET)] = DEFAULT_BUDGET  # Seconds.
    families: Annotated[tuple[str, ...], OneOrMore] = ()
