"""The settings by which the results of a run are judged."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from packaging.specifiers import InvalidSpecifier, SpecifierSet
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
    is_recorded: bool = False  # Then later runs will rely on its hit rates.

    @cached_property
    def handoffs(self) -> dict[str, tuple[str, str]]:
        """Return the writer and the reader of each handoff, by its name. Only upgrades have any."""
        sides = [str(self.current), *self.candidates] if self.mode == "upgrade" else []
        return {handoff_name(*pair): pair for pair in itertools.permutations(sides, 2)}


def handoff_name(writer: str, reader: str) -> str:
    """Return the name that stands for a pair of environments in a result."""
    return f"{writer}-to-{reader}"
