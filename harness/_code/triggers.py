"""Whether a repro's triggers fire on what a search found, and how certainly."""

import re
from collections.abc import Container, Iterator, Sequence

from harness._catalogue.header import Header
from harness._catalogue.patterns import parse_pattern
from harness._catalogue.triggers import Trigger
from harness._code.guards import Torch, is_reached
from harness._code.names import class_and_bases
from harness._code.patterns import Hit, fits
from harness._code.scope import NOT_REPLACED
from harness._code.search import Search
from harness._rules.finding import Site, Touch
from harness._rules.result import place_by_reach

_AND = "; and "
_MISSING_NAME = {"ImportError", "ModuleNotFoundError", "AttributeError"}


def touch_of(
    header: Header,
    search: Search,
    torch: Torch,
    name: str = "",
    only: Container[Site] | None = None,
) -> Touch | None:
    """Return the signs of a repro in the code as it runs on this torch, if there are any.

    Sites whose comment accepts the repro's `name` are left out, unless there are no others.
    """
    if not header.trigger:
        return Touch("maybe", (), "it applies at all: the repro declares no triggers")
    hits = [hit for trigger in header.trigger for hit in _hits(trigger, header, search, torch)]
    if not (hits := [hit for hit in hits if only is None or hit.site in only]):
        return None
    reasons = {hit.site: search.comments.reason_at(hit.site, [name]) for hit in hits}
    hits = [hit for hit in hits if not reasons[hit.site]] or hits
    certain = [hit for hit in hits if hit.doubt is None]
    # The fewer the doubts, the likelier the site. An import is seldom the line to change.
    hits = sorted(
        certain or hits,
        key=lambda hit: (len(hit.doubt or ""), hit.is_import, not hit.is_suggested, hit.site),
    )
    sites, doubt = list(dict.fromkeys(hit.site for hit in hits)), hits[0].doubt
    return Touch("maybe" if doubt else "yes", sites, doubt, reasons[sites[0]], _rank(header, doubt))


def _rank(header: Header, doubt: str | None) -> int:
    """Return a doubt's place in the list. What is likely leads, and a silent failure is worst."""
    conditions = doubt.count(_AND) if doubt else 0
    return place_by_reach(header.reach) + conditions + 2 * ("silent" not in header.tags)


def _hits(trigger: Trigger, header: Header, search: Search, torch: Torch) -> Iterator[Hit]:
    """Yield the sites of the trigger's first condition, if all the others can hold too."""
    doubts = [trigger.when]
    for word, doubt in ((trigger.backend, "the backend is"), (trigger.device, "it runs on")):
        is_chosen = search.texts.is_chosen(word) if word else True
        if is_chosen is False:
            return
        doubts.append(None if is_chosen else f"{doubt} {word}")
    conditions = [list(_subclasses(trigger, search))] if trigger.subclasses else []
    conditions += [_uses(trigger, index, search) for index in range(len(trigger.uses))]
    conditions += [search.texts.hits[key] for key in (trigger.variable, trigger.text) if key]
    if not all(conditions):
        return
    first, *others = [list(_reached(hits, torch)) for hits in conditions]
    if not all(others):
        return
    certain_in = [{hit.site.file for hit in hits if hit.doubt is None} for hits in others]
    errors = {symptom.raises or "" for symptom in header.symptom if not trigger.catches}
    for hit in first:
        is_caught = [
            hit.handlers.swallow(error, is_import=hit.is_import) for error in errors if error
        ]
        if errors and errors <= _MISSING_NAME and (any(is_caught) or hit.defines_it):
            continue
        is_together = all(hit.site.file in files for files in certain_in)
        own = [
            hit.doubt,
            None if is_together or trigger.when else "the rest of the trigger applies to it",
            "the `except` around it does not cope" if any(is_caught) or None in is_caught else None,
        ]
        yield hit._replace(doubt=_AND.join(filter(None, (*doubts, *own))) or None)


def _uses(trigger: Trigger, index: int, search: Search) -> list[Hit]:
    """Return the hits of one of a trigger's patterns that reading cannot rule out."""
    hits = search.patterns.hits(trigger.uses[index])
    if not trigger.when:
        # A method that many objects have, such as `clamp`, comes with a condition in words.
        hits = [hit for hit in hits if hit.own_method not in search.patterns.methods]
    if not index and trigger.catches:
        hits = [hit for hit in hits if trigger.catches in hit.handlers.named]
    if not index and trigger.gradient:
        hits = [hit for hit in hits if not hit.has_no_gradient]
    if not index and trigger.in_file:
        return _near(re.compile(trigger.in_file, re.MULTILINE), hits, search)
    # A condition in words is about what the code does with a name, unless a regex says what.
    return [hit for hit in hits if not (hit.is_mention and trigger.when) or trigger.in_file]


def _near(regex: re.Pattern[str], hits: Sequence[Hit], search: Search) -> list[Hit]:
    """Return the hits in files that hold a regex. Where some lines hold it too, only those."""
    files = {hit.site.file for hit in hits}
    texts = {file: search.sources_of(file) for file in files}
    lines = {
        (file, cell, text.count("\n", 0, found.start()) + 1)
        for file in files
        for cell, text in texts[file].items()
        for found in regex.finditer(text)
    }
    holding = {file for file, _, _ in lines}
    in_those = [hit for hit in hits if hit.site.file in holding]
    on_those = [hit for hit in hits if hit.site in lines]
    closer = {hit.site.file for hit in on_those}
    return [*on_those, *(hit for hit in in_those if hit.site.file not in closer)]


def _reached(hits: Sequence[Hit], torch: Torch) -> Iterator[Hit]:
    for hit in hits:
        is_run = is_reached(hit.conditions, torch) if hit.conditions else True
        if is_run:
            yield hit
        elif is_run is None and NOT_REPLACED in hit.conditions:
            yield hit._replace(doubt=hit.doubt or "no function has given the variable a new value")
        elif is_run is None:
            yield hit._replace(doubt=hit.doubt or "the check of torch around it lets it run")


def _subclasses(trigger: Trigger, search: Search) -> Iterator[Hit]:
    wanted = parse_pattern(str(trigger.subclasses)).names
    for base, definitions in search.classes.items():
        if not any(fits(each, name) for each in wanted for name in class_and_bases(base)):
            continue
        for definition, conditions in definitions:
            optional = definition.conditional_methods
            if trigger.fits_class(definition.methods, optional):
                open_ones = sorted(optional & {*trigger.overrides, *trigger.inherits})
                doubt = f"the `if` around {open_ones[0]} goes that way" if open_ones else None
                yield Hit(definition.site, doubt, conditions)
