"""Asking an interpreter which of some names its torch has."""

import threading
from collections.abc import Collection

from harness._base.schema import Frozen
from harness._environments.interpreter import ask


class Described(Frozen):
    exists: bool | None = None  # None if the import failed for another reason.
    missing: str | None = None  # The shortest start of the name that does not exist.
    is_module: bool = False
    # A callable's parameters. None if it takes any number, or if its signature is unknown.
    keywords: tuple[str, ...] | None = None
    positions: tuple[str, ...] | None = None

    def takes(self, keyword: str) -> bool:
        return self.keywords is None or keyword in self.keywords


def describe_names(
    python: str, names: Collection[str], cancelled: threading.Event
) -> dict[str, Described]:
    """Raises BrokenEnvironment if the interpreter cannot answer."""
    reply = ask(python, "names", {"names": sorted(names)}, cancelled)
    return {name: Described.model_validate(each) for name, each in reply["names"].items()}
