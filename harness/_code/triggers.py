"""Whether a repro's triggers fire on what a search found, and how certainly."""

from collections.abc import Iterator, Sequence

from harness._catalogue.header import Header
from harness._catalogue.patterns import parse_pattern
from harness._catalogue.triggers import Trigger
from harness._code.guards import Torch, is_reached
from harness._code.names import class_and_bases
from harness._code.patterns import Hit, fits
from harness._code.scope import NOT_REPLACED
from harness._code.search import Search
from harness._rules.finding import Touch

_MISSING_NAME = {"ImportError", "ModuleNotFoundError", "AttributeError"}


def touch_of(header: Header, search: Search, torch: Torch) -> Touch | None:
    """Return the signs of a repro in the code as it runs on this torch, if there are any."""
    if not header.trigger:
        return Touch("maybe", (), "it applies at all: the repro declares no triggers")
    hits = [hit for trigger in header.trigger for hit in _hits(trigger, header, search, torch)]
    if not hits:
        return None
    certain = [hit for hit in hits if hit.doubt is None]
    # The fewer the doubts, the likelier the site. An import is seldom the line to change.
    hits = sorted(
        certain or hits,
        key=lambda hit: (len(hit.doubt or ""), hit.is_import, not hit.is_suggested, hit.site),
    )
    sites = list(dict.fromkeys(hit.site for hit in hits))
    return Touch("yes" if certain else "maybe", sites, hits[0].doubt)


def _hits(trigger: Trigger, header: Header, search: Search, torch: Torch) -> Iterator[Hit]:
    """Yield the sites of the trigger's first condition, if all the others can hold too."""
    doubts = [trigger.when]
    for word, doubt in ((trigger.backend, "the backend is"), (trigger.device, "it runs on")):
        is_chosen = search.texts.is_chosen(word) if word else True
        if is_chosen is False:
            return
        doubts.append(None if is_chosen else f"{doubt} {word}")
    conditions = [list(_subclasses(trigger, search))] if trigger.subclasses else []
    conditions += map(search.patterns.hits, trigger.uses)
    conditions += [search.texts.hits[key] for key in (trigger.variable, trigger.text) if key]
    if not all(conditions):
        return
    if trigger.catches:
        index = 1 if trigger.subclasses else 0
        conditions[index] = [h for h in conditions[index] if trigger.catches in h.handlers.named]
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
        yield hit._replace(doubt="; and ".join(filter(None, (*doubts, *own))) or None)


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
