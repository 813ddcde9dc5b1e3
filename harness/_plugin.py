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
_HAS_A_PLAN = pytest.StashKey[bool]()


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
    # Named on the command line, as in the id of one of its items.
    is_matrix = file_path == parent.config.rootpath / "matrix.yaml"
    if not (parent.session.isinitpath(file_path) if is_matrix else _is_repro(file_path)):
        return collectors
    stash = parent.config.stash
    if sys.platform != "linux":
        stash[_REFUSAL] = ONLY_ON_LINUX
    if _REFUSAL not in stash:
        from harness._pipeline.plain_pytest import collector_for

        try:
            # Instead of the others: pytest would import a file that is named on its command line.
            collector = collector_for(file_path, parent)
            stash[_HAS_A_PLAN] = True
            return [collector]
        except UsageError as error:
            stash[_REFUSAL] = str(error)
    return []


@pytest.hookimpl(tryfirst=True)  # Before -k selects.
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    stash = session.config.stash
    if _REFUSAL in stash:
        raise pytest.UsageError(stash[_REFUSAL])
    if _HAS_A_PLAN in stash:
        from harness._pipeline.plain_pytest import check_items

        items += check_items(session, items)


def _is_repro(path: Path) -> bool:
    is_test = path.name.startswith(("test_", "conftest")) or path.stem.endswith("_test")
    in_catalogue = "repros" in path.parent.parts and not is_test
    return path.suffix == ".py" and is_repro(path, in_catalogue=in_catalogue)
