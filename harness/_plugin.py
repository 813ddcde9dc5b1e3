"""The pytest plugin's entry point. It loads the engine only once it meets a repro file."""

from __future__ import annotations

import sys
from collections.abc import Generator, Sequence
from pathlib import Path

import pytest

from harness._base.errors import ONLY_ON_LINUX, UsageError
from harness._catalogue.sniff import is_repro

# Raised during collection, it would be a traceback for each folder.
_REFUSAL = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("repro", "known PyTorch failures").addoption
    several = {"action": "append", "default": []}
    add("--repro-python", metavar="EXE", help="run repros in this interpreter", **several)
    add("--repro-torch", metavar="VERSION", help="install this torch and run repros", **several)
    add("--repro-env", metavar="NAME", help="run repros in an entry of matrix.yaml", **several)
    add("--repro-jobs", metavar="N", type=int, help="how many repros compute at once")
    add("--repro-ledger", metavar="DIR", type=Path, help="use this ledger")
    add("--repro-json", metavar="FILE", type=Path, help="write the results here")
    add("--repro-fresh", action="store_true", help="start a new interpreter for every rank")
    add("--repro-record", action="store_true", help="write the outcomes to the ledger")
    add("--repro-strict", action="store_true", help="fail a repro that got better, too")


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> Generator[None, Sequence[pytest.Collector], Sequence[pytest.Collector]]:
    collectors = yield
    if file_path.suffix != ".py" or not is_repro(
        file_path, in_catalogue="repros" in file_path.parent.parts and not _is_test(file_path)
    ):
        return collectors
    stash = parent.config.stash
    if sys.platform != "linux":
        stash[_REFUSAL] = ONLY_ON_LINUX
    if _REFUSAL not in stash:
        from harness._runner.pytest_items import collector_for

        try:
            # Instead of the others: pytest would import a file that is named on its command line.
            return [collector_for(file_path, parent)]
        except UsageError as error:
            stash[_REFUSAL] = str(error)
    return []


def pytest_collection_modifyitems(config: pytest.Config) -> None:
    if _REFUSAL in config.stash:
        raise pytest.UsageError(config.stash[_REFUSAL])


def _is_test(path: Path) -> bool:
    return path.name.startswith(("test_", "conftest")) or path.stem.endswith("_test")
