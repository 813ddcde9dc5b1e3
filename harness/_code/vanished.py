"""The names and keyword arguments that code uses, and that one torch has and another lacks."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from harness._code.guards import Conditions, Torch, conditions_of, is_reached
from harness._code.names import is_class, is_torch
from harness._code.touches import Vanished
from harness._code.uses import Handlers, Use
from harness._environments.interpreter import Described
from harness._rules.finding import Site

_IN_DOUBT = "the check or the `except` around it does not spare it"


class _Usage(NamedTuple):
    """One way in which a name is used. Many sites share one."""

    name: str
    how: str
    keywords: tuple[str, ...]
    positions: int
    conditions: Conditions
    handlers: Handlers


class NameSearch:
    def __init__(self, asked: set[str]) -> None:
        self._asked = asked
        self._sites: dict[_Usage, list[Site]] = defaultdict(list)
        self._supplied: dict[str, list[Conditions]] = defaultdict(list)  # Names the code assigns.

    def add(self, use: Use) -> None:
        name, call = use.name, use.call
        if use.is_member:
            # An attribute may be missing from a class and still be on its objects.
            if not call or not use.owner or not is_class(use.owner) or use.is_subclassed:
                return
            name = f"{use.owner}.{name}"
        if not is_torch(name):
            return
        conditions = conditions_of(*use.guards, self._asked)
        if use.defines_it:
            if conditions:
                self._supplied[name].append(conditions)
            name = name.rpartition(".")[0]
        keywords = tuple(each.arg for each in call.keywords if each.arg) if call else ()
        arguments = call.arguments if call else ()
        positions = sum(not isinstance(each, ast.Starred) for each in arguments)
        how = "member" if use.is_member else use.how
        self._asked.add(name)
        usage = _Usage(name, how, keywords, positions, conditions, use.handlers)
        self._sites[usage].append(use.site)

    def vanished(
        self,
        old: Torch,
        new: Torch,
        before: Mapping[str, Described],
        after: Mapping[str, Described],
    ) -> list[Vanished]:
        sites: dict[str, dict[Site, bool]] = defaultdict(dict)  # True for a certain site.
        for usage, places in self._sites.items():
            is_caught = {
                name: usage.handlers.swallow(error, is_import=usage.how == "imported")
                for name, error in _faults(usage, before[usage.name], after[usage.name])
            }
            faults = [n for n in is_caught if not is_caught[n] and not self._is_supplied(n, new)]
            if not faults or (is_run := is_reached(usage.conditions, new)) is False:
                continue
            # What failed on the old torch too is no news, unless a guard spared the code there.
            was_broken = before[usage.name].exists is not True
            if was_broken and not (is_run and is_reached(usage.conditions, old) is False):
                continue
            for name in faults:
                is_certain = bool(is_run) and is_caught[name] is False
                for site in places:
                    sites[name][site] = sites[name].get(site) or is_certain
        return [_with_its_surest_sites(name, found) for name, found in sorted(sites.items())]

    def _is_supplied(self, name: str, torch: Torch) -> bool:
        return any(is_reached(each, torch) for each in self._supplied.get(name, ()))


def _with_its_surest_sites(name: str, sites: Mapping[Site, bool]) -> Vanished:
    """Return a lost name with its certain sites or, if it has none, with the doubtful ones."""
    certain = [site for site, is_certain in sites.items() if is_certain]
    return Vanished(name, sorted(certain or sites), None if certain else _IN_DOUBT)


def _faults(usage: _Usage, old: Described, new: Described) -> Iterator[tuple[str, str]]:
    """Yield what the new torch lacks for this usage, with the error that it would raise."""
    if new.exists is False:
        is_import = usage.how == "imported"
        error = ("ModuleNotFoundError" if old.is_module else "ImportError") if is_import else None
        yield str(new.missing), error or "AttributeError"
        return
    lost = [word for word in usage.keywords if old.takes(word) and not new.takes(word)]
    if old.positions is not None and new.positions is not None:
        # A method's signature begins with `self`, which a call on an object leaves out.
        count = usage.positions + (usage.how == "member" and old.positions[:1] == ("self",))
        if len(new.positions) < count <= len(old.positions):
            gone = [each for each in old.positions[:count] if each not in new.positions]
            lost += gone or old.positions[len(new.positions) : count]
    yield from ((f"{usage.name}({word}=)", "TypeError") for word in lost)
