"""Asking an interpreter which names torch and the other libraries have."""

import threading
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated

from packaging.utils import canonicalize_name
from pydantic import AfterValidator

from harness._base.schema import Frozen
from harness._environments.interpreter import ask

_SECONDS_FOR_ALL = 3600  # The agent has a limit for each library.


class Library(Frozen):
    name: Annotated[str, AfterValidator(canonicalize_name)]  # As pip knows it.
    version: str | None = None
    needs_torch: bool = False

    def __str__(self) -> str:
        return f"{self.name} {self.version or ''}".strip()


class ImportFailure(Frozen):
    error: str  # The one at the root.
    types: tuple[str, ...] = ()  # Of the exception that reaches the importing code.
    place: str | None = None  # Below site-packages.
    dies_in: Library | None = None


class Described(Frozen):
    exists: bool | None = None  # None if an import failed, or the library is absent.
    missing: str | None = None  # The shortest start of the name that is absent or fails.
    failure: ImportFailure | None = None
    is_module: bool = False
    # A callable's parameters. None if it takes any number, or if its signature is unknown.
    keywords: tuple[str, ...] | None = None
    positions: tuple[str, ...] | None = None
    required: Mapping[str, int | None] | None = None  # With their positions.

    def takes(self, keyword: str) -> bool:
        return self.keywords is None or keyword in self.keywords


class Answers(Frozen):
    names: Mapping[str, Described] = {}
    libraries: Mapping[str, Library] = {}  # Those that are installed, by the name to import.


def describe_names(
    python: str, names: Collection[str], cancelled: threading.Event, ahead: Path | None = None
) -> Answers:
    """Import the names, first from the folder `ahead`. Raises BrokenEnvironment."""
    request = {"names": sorted(names), "ahead": ahead and str(ahead)}
    return Answers.model_validate(ask(python, "names", request, cancelled, _SECONDS_FOR_ALL))
