"""What reading a team's code can find, besides the repros that touch it."""

from collections.abc import Sequence
from typing import NamedTuple

from harness._rules.finding import Site


class Vanished(NamedTuple):
    """A torch name or keyword argument that the code uses, and that the upgrade takes away."""

    name: str
    sites: Sequence[Site]
    doubt: str | None = None


class Unread(NamedTuple):
    file: str
    reason: str
    may_use_torch: bool
