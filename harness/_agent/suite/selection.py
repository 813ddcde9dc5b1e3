"""Which of the collected tests a start of pytest runs, and under which names."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Iterable, Mapping, Sequence

from .exchange import function_of


class Selection:
    def __init__(self, request: Mapping[str, Any]) -> None:
        self._only = None if request["only"] is None else set(request["only"])
        self._files = None if request["files"] is None else set(request["files"])
        self._done = set(request["done"])
        self._last = set(request["last"])
        self._first_ids = request["first_ids"]
        self.failed_collectors = request["failed_collectors"]

    def needs_file(self, file: str) -> bool:
        return self._files is None or file in self._files

    def _is_wanted(self, test: str) -> bool:
        return self._only is None or test in self._only or test.partition("::")[0] in self._only

    def chosen(self, ids: Sequence[str]) -> list[tuple[int, str]]:
        """Return the position and the name of each test to run, in the order to run them."""
        wanted = [
            (position, name)
            for position, name in enumerate(names_of(ids, self._first_ids))
            if name not in self._done and self._is_wanted(name)
        ]
        return sorted(wanted, key=lambda pair: function_of(pair[1]) in self._last)


def names_of(ids: Sequence[str], first_ids: Sequence[str]) -> list[str]:
    """Return each test's id in the first run, which differs if it holds a version or an address.

    Where a function has as many new ids as it has lost, they are paired in their order.
    """
    known, present = set(first_ids), set(ids)
    lost = _by_function(each for each in first_ids if each not in present)
    earlier: dict[str, str] = {}
    for function, new in _by_function(each for each in ids if each not in known).items():
        if len(new) == len(lost[function]):
            earlier.update((each, lost[function][index]) for index, each in enumerate(new))
    return [earlier.get(each, each) for each in ids]


def _by_function(ids: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for each in ids:
        groups[function_of(each)].append(each)
    return groups
