"""The names and arguments that code uses, and that one side of an upgrade has and the other not."""

import ast
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from harness._code.guards import Conditions, Torch, conditions_of, is_reached
from harness._code.names import is_class, is_torch
from harness._code.touches import FailedImport, Vanished
from harness._code.uses import Handlers, Use
from harness._environments.names import Answers, Described
from harness._rules.finding import Site

_UNKNOWN = Described()


class _Usage(NamedTuple):
    """One way in which a name is used. Many sites share one."""

    name: str
    how: str
    keywords: tuple[str, ...]
    positions: int
    shows_all: bool  # It is a call with no `*` or `**`, to which no arguments are added later.
    conditions: Conditions
    handlers: Handlers
    has_unread_guard: bool  # Only tests of torch are worked out, and this is another library's.


class NameSearch:
    def __init__(self, asked: set[str], own_packages: Collection[str]) -> None:
        self._asked = asked
        self._no_libraries = {*sys.stdlib_module_names, *own_packages, "dict", "list", "tuple", ""}
        self._no_libraries.discard("torch")
        self._sites: dict[_Usage, list[Site]] = defaultdict(list)
        self._supplied: dict[str, list[Conditions]] = defaultdict(list)  # Names the code assigns.

    def add(self, use: Use) -> None:
        name, call = use.name, use.call
        if use.is_member:
            # An attribute may be missing from a class and still be on its objects.
            if not call or not use.owner or not is_class(use.owner) or use.is_subclassed:
                return
            name = f"{use.owner}.{name}"
        if name.partition(".")[0] in self._no_libraries:
            return
        conditions = conditions_of(*use.guards, self._asked)
        if use.defines_it:
            if conditions:
                self._supplied[name].append(conditions)
            name = name.rpartition(".")[0]
        keywords = tuple(each.arg for each in call.keywords if each.arg) if call else ()
        positions, shows_all = 0, False
        if call:
            positions = sum(not isinstance(each, ast.Starred) for each in call.arguments)
            given = len(call.arguments) + len(call.keywords)
            shows_all = positions + len(keywords) == given and not call.is_partial
        how = "member" if use.is_member else use.how
        self._asked.add(name)
        guards = conditions, use.handlers, not is_torch(name) and any(use.guards)
        self._sites[_Usage(name, how, keywords, positions, shows_all, *guards)].append(use.site)

    def vanished(self, old: Torch, new: Torch, before: Answers, after: Answers) -> list[Vanished]:
        sites: dict[tuple[str, bool], dict[Site, bool]] = defaultdict(dict)
        for usage, places in self._sites.items():
            was, now = (side.names.get(usage.name, _UNKNOWN) for side in (before, after))
            is_caught = {
                (name, is_required): usage.handlers.swallow(
                    error, is_import=usage.how == "imported"
                )
                for name, error, is_required in _faults(usage, was, now)
            }
            faults = [f for f in is_caught if not is_caught[f] and not self._is_supplied(f[0], new)]
            if not faults or (is_run := is_reached(usage.conditions, new)) is False:
                continue
            # What failed on the old torch too is no news, unless a guard spared the code there.
            was_spared = is_run and is_reached(usage.conditions, old) is False
            if was.exists is not True and not was_spared:
                continue
            for fault in faults:
                is_certain = bool(is_run) and is_caught[fault] is False
                for site in places:
                    earlier = sites[fault].get(site, False)
                    sites[fault][site] = earlier or (is_certain and not usage.has_unread_guard)
        return [Vanished(name, found, needed) for (name, needed), found in sorted(sites.items())]

    def failed_imports(self, new: Torch, before: Answers, after: Answers) -> list[FailedImport]:
        found: dict[str, FailedImport] = {}
        sites: dict[str, dict[Site, bool]] = defaultdict(dict)
        importing: set[tuple[str, str]] = set()  # A file goes no further than its failing import.
        for usage in sorted(self._sites, key=lambda usage: usage.how != "imported"):
            was, now = (side.names.get(usage.name, _UNKNOWN) for side in (before, after))
            if not (was.exists and now.failure and now.missing):
                continue
            if (is_run := is_reached(usage.conditions, new)) is False:
                continue
            name, is_import = now.missing, usage.how == "imported"
            is_caught = not usage.handlers.swallowed.isdisjoint(now.failure.types)
            for site in self._sites[usage]:
                if is_import or (name, site.file) not in importing:
                    sites[name][site] = bool(is_run) and not is_caught
                importing.update([(name, site.file)] if is_import else [])
            library = after.libraries[name.partition(".")[0]]
            found[name] = FailedImport(name, library, now.failure, sites[name])
        return [found[name] for name in sorted(found)]

    def _is_supplied(self, name: str, torch: Torch) -> bool:
        return any(is_reached(each, torch) for each in self._supplied.get(name, ()))


def _faults(usage: _Usage, old: Described, new: Described) -> Iterator[tuple[str, str, bool]]:
    """Yield what the new side lacks or newly requires, its error, and True for the latter."""
    if new.exists is False:
        is_import = usage.how == "imported"
        error = ("ModuleNotFoundError" if old.is_module else "ImportError") if is_import else None
        yield str(new.missing), error or "AttributeError", False
        return
    lost = [word for word in usage.keywords if old.takes(word) and not new.takes(word)]
    if old.positions is not None and new.positions is not None:
        count = _positions(usage, old)
        if len(new.positions) < count <= len(old.positions):
            gone = [each for each in old.positions[:count] if each not in new.positions]
            lost += gone or old.positions[len(new.positions) : count]
    yield from ((f"{usage.name}({word}=)", "TypeError", False) for word in lost)
    # An argument with a new name is told of once, as lost.
    if usage.shows_all and not lost and old.required is not None and not _lacking(usage, old):
        yield from ((f"{usage.name}({word}=)", "TypeError", True) for word in _lacking(usage, new))


def _positions(usage: _Usage, called: Described) -> int:
    # A method's signature begins with `self`, which a call on an object leaves out.
    return usage.positions + (usage.how == "member" and (called.required or {}).get("self") == 0)


def _lacking(usage: _Usage, called: Described) -> list[str]:
    """Return the required arguments that a call does not give."""
    return [
        word
        for word, position in (called.required or {}).items()
        if word not in usage.keywords
        and (position is None or position >= _positions(usage, called))
    ]
