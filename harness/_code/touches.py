"""What reading a team's code can find, besides the repros that touch it."""

from collections.abc import Mapping
from typing import NamedTuple

from harness._environments.names import ImportFailure, Library
from harness._rules.finding import Site


class Vanished(NamedTuple):
    """A name or an argument that the upgrade takes away, or an argument that it newly requires."""

    name: str
    sites: Mapping[Site, bool]  # True for a certain site.
    is_required: bool = False


class FailedImport(NamedTuple):
    """A library's name that imports before the upgrade, and not after it."""

    name: str
    library: Library
    failure: ImportFailure
    sites: Mapping[Site, bool]  # False where a handler lets the code go on without it.


class Unread(NamedTuple):
    file: str
    reason: str
    may_use_torch: bool
