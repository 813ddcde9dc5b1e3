"""Finding the patterns of triggers among the uses that the reader reports."""

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness._catalogue.patterns import Argument, Pattern, parse_pattern
from harness._code.arguments import is_unusual, may_be_absent, meets
from harness._code.gradients import is_cut_off
from harness._code.guards import Conditions, conditions_of
from harness._code.names import (
    COMMON_CLASSES,
    base_of,
    class_and_bases,
    is_class,
    spellings,
    suggested_by,
)
from harness._code.settings import SettingSearch
from harness._code.uses import Call, Handlers, Use
from harness._report.triggers import describe_arguments
from harness._rules.finding import Site

_IS_CONSTANT = re.compile(r"\.[A-Z]\w*\.[A-Z_\d]+$")


class Hit(NamedTuple):
    site: Site
    doubt: str | None = None  # Why the hit is only a `maybe`.
    conditions: Conditions = ()
    handlers: Handlers = Handlers()
    is_import: bool = False
    # The hit counts only if the code, somewhere, names this class and passes these arguments.
    needs_class: str | None = None
    needs_arguments: tuple[Argument, ...] = ()
    is_suggested: bool = False  # The name of a member's object suggests the class.
    is_mention: bool = False  # The line imports, compares or lists the name, and no more.
    has_no_gradient: bool = False
    own_method: str | None = None  # The hit does not count if the team has a method of this name.
    defines_it: bool = False  # The code assigns the name, which works where torch lacks it.


class _Name(NamedTuple):
    """One of the names that a pattern stands for."""

    text: str  # The whole pattern, as the header writes it.
    pattern: Pattern
    name: str


def fits(wanted: str, name: str) -> bool:
    """Tell whether a dotted name is the wanted one, which may hold `*`."""
    if "*" not in wanted:
        return name == wanted
    return bool(_regex_of(wanted).fullmatch(name))


@functools.cache
def _regex_of(wanted: str) -> re.Pattern[str]:
    return re.compile(re.escape(wanted).replace(r"\*", r"\w*"))


class PatternSearch:
    def __init__(self, patterns: Iterable[str], asked: set[str]) -> None:
        self._hits: dict[str, list[Hit]] = defaultdict(list)
        self._asked = asked
        self._names: dict[str, list[_Name]] = defaultdict(list)  # By their last word.
        self.methods: set[str] = set()  # Of the team's classes.
        parsed = {text: parse_pattern(text) for text in patterns}
        self.settings = SettingSearch(a for each in parsed.values() for a in each.arguments)
        for text, pattern in parsed.items():
            for name in pattern.names:
                self._names[name.rpartition(".")[2]].append(_Name(text, pattern, name))
        self._wildcards = [word for word in self._names if "*" in word]
        self._for_name: dict[str, list[tuple[_Name, bool]]] = {}  # By each name that is used.
        self._ending_in = functools.cache(self._find_ending_in)
        self.members_named = functools.cache(self._find_members_named)

    def _find_ending_in(self, word: str) -> list[_Name]:
        keys = [word, *(each for each in self._wildcards if fits(each, word))]
        return [name for key in keys for name in self._names.get(key, ())]

    def _find_members_named(self, word: str) -> list[_Name]:
        """Return the patterns that an object's member of this name may be."""
        return [each for each in self._ending_in(word) if _is_member(each.name)]

    def add(self, use: Use) -> None:
        if use.is_member:
            for each in self.members_named(use.name):
                self._add_member(each, use)
            return
        if (found := self._for_name.get(use.name)) is None:
            found = self._for_name[use.name] = list(dict.fromkeys(self._patterns_for(use.name)))
        for each, is_whole in found:
            if is_whole or not each.pattern.is_call:
                self._add(each, use)

    def hits(self, pattern: str) -> list[Hit]:
        hits = self._hits.get(pattern, [])
        classes = {hit.needs_class for hit in hits if hit.needs_class}
        absent = {name for name in classes if not self._is_named(name)}
        return [
            hit
            for hit in hits
            if hit.needs_class not in absent
            and all(self.settings.gives(each, hit.site.file) for each in hit.needs_arguments)
        ]

    def _is_named(self, wanted: str) -> bool:
        word = wanted.rpartition(".")[2]
        # A class may also come from a function that is named after it, as from init_device_mesh.
        plain = word.lower().replace("*", "")
        return any(
            fits(word, part) or part.lower().replace("_", "").endswith(plain)
            for name in self._for_name
            if name.startswith("torch.")
            for part in name.split(".")[2:]
        )

    def _patterns_for(self, used: str) -> Iterator[tuple[_Name, bool]]:
        """Yield the patterns that fit a used name or a prefix of it, with True for the name."""
        for spelling in spellings(used):
            words = spelling.split(".")
            for count in range(1, len(words) + 1):
                for each in self._ending_in(words[count - 1]):
                    if fits(each.name, ".".join(words[:count])):
                        yield each, count == len(words)

    def _add_member(self, each: _Name, use: Use) -> None:
        wanted = each.name.rpartition(".")[0]
        if use.owner and any(fits(wanted, name) for name in class_and_bases(use.owner)):
            self._add(each, use)
        elif not _is_of_another_class(use, wanted):
            # Many classes have a `step` or a `get`. A name of several words is sign enough.
            is_distinctive = "_" in use.name and not base_of(wanted)
            needs_class = None if wanted in COMMON_CLASSES or is_distinctive else wanted
            kind = wanted.rpartition(".")[2]
            self._add(each, use, f"the object's class is {kind}", needs_class)

    def _add(
        self, each: _Name, use: Use, doubt: str | None = None, needs_class: str | None = None
    ) -> None:
        unseen: tuple[Argument, ...] = ()
        if each.pattern.is_call:
            if use.call:
                answer = meets(use.call, each.pattern.arguments)
            else:
                is_handed_on = use.how in ("passed", "listed") and not (use.is_member and doubt)
                answer = is_handed_on and (None if each.pattern.arguments else True)
            if answer is False:
                return
            if answer is None:
                doubt = doubt or f"it is called {describe_arguments(each.pattern)}"
                unseen = tuple(a for a in each.pattern.arguments if _needs_a_sign(a, use.call))
        conditions = conditions_of(*use.guards, self._asked)
        is_import = use.how == "imported"
        hit = Hit(use.site, doubt, conditions, use.handlers, is_import, needs_class, unseen)
        # A constant such as HYBRID_SHARD stands in a dict of options, and not in a table.
        is_in_a_table = use.how == "listed" and not unseen and not _IS_CONSTANT.search(use.name)
        if is_import or use.how == "mentioned" or is_in_a_table:
            hit = hit._replace(is_mention=True)
        if use.call and (not use.call.node or is_cut_off(use.call.node, is_method=use.is_member)):
            hit = hit._replace(has_no_gradient=True)
        if doubt and use.variable and suggested_by(use.variable):
            hit = hit._replace(is_suggested=True)
        elif use.is_member and not use.owner and use.function != use.name:  # Not as a wrapper does.
            hit = hit._replace(own_method=use.name)
        if use.defines_it and not use.is_member and fits(each.name, use.name):
            hit = hit._replace(defines_it=True)
        self._hits[each.text].append(hit)


def _is_of_another_class(use: Use, wanted: str) -> bool:
    family = base_of(wanted)
    if use.owner and base_of(use.owner):
        return family is not None
    return family is not None and suggested_by(use.variable) not in (None, family)


def _needs_a_sign(argument: Argument, call: Call | None) -> bool:
    """Tell whether the call leaves open an argument that it is unlikely to pass as wanted."""
    if may_be_absent(argument) or call is None:
        return not may_be_absent(argument)
    if is_unusual(argument):
        return not meets(call, [argument])
    has_position = argument.position is not None and (
        len(call.arguments) > argument.position
        or any(isinstance(each, ast.Starred) for each in call.arguments)
    )
    return not has_position and all(
        each.arg != argument.keyword or not each.arg for each in call.keywords
    )


def _is_member(name: str) -> bool:
    owner = name.rpartition(".")[0]
    return is_class(owner) or owner.endswith("profiler.profile")
