"""The settings by which the results of a run are judged."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version
from pydantic import AfterValidator

from harness._base.schema import UserWritten
from harness._base.versions import admits

Mode = Literal[
    "run",
    "nightly",  # Each environment is compared with its own last night.
    "upgrade",  # The candidate is compared with `current` as measured now, never with the ledger.
    "bisect",  # Every pass must be proven, and remedies are not run.
]


def _bound(text: str) -> str:
    try:
        return str(SpecifierSet(f"=={text}" if text[:1].isdigit() else text))
    except InvalidSpecifier:
        raise ValueError(f"'{text}' is not a version or a bound such as '<2.17'") from None


class Acceptance(UserWritten):
    """An `accept` entry of matrix.yaml."""

    repro: Annotated[str, AfterValidator(lambda name: name.removesuffix(".py"))]
    torch: Annotated[str, AfterValidator(_bound)] = ""
    reason: str

    def covers(self, repro: str, torch: str) -> bool:
        return repro == self.repro and admits(SpecifierSet(self.torch), torch)


@dataclass(frozen=True)
class Policy:
    mode: Mode = "run"
    current: str | None = None
    candidates: tuple[str, ...] = ()
    accept: tuple[Acceptance, ...] = ()
    # Later runs rely on the hit rates in a record, so a recorded run measures them.
    is_recorded: bool = False
    strict: bool = False  # A repro that got better fails the run too.

    def is_upgrade(self, environment: str, release: Version, current: Version) -> bool:
        """Tell whether an environment is an upgrade from `current`, given the releases of both."""
        is_wanted = environment in self.candidates or release > current
        return is_wanted and environment != self.current

    def reason_to_accept(self, name: str, torch: str | None) -> str | None:
        """Return the reason of the first `accept` entry that covers a failure on this torch."""
        return next((e.reason for e in self.accept if torch and e.covers(name, torch)), None)


class Pair(NamedTuple):
    """The two environments of a handoff."""

    writer: str
    reader: str

    @property
    def name(self) -> str:
        """Return the name that stands in the place of an environment's, in results and ledgers."""
        return f"{self.writer}-to-{self.reader}"
