"""Which triggers fire on what a job really called. `_code` asks the same of source text."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from harness._catalogue.patterns import Argument, Pattern, parse_pattern
from harness._catalogue.triggers import Trigger, Variable
from harness._jobs.rules.runs import Process
from harness._rules.finding import Site, Touch

_Hit = tuple[Site, str | None]  # With what is still in doubt.
_Value = Mapping[str, Any]  # As the agent describes it.


def watched_for(triggers: Iterable[Trigger]) -> dict[str, list[str]]:
    """Return the names, base classes and variables that the job's processes are to report."""
    triggers = list(triggers)
    patterns = [pattern for trigger in triggers for pattern in trigger.patterns]
    bases = [parse_pattern(each.subclasses) for each in triggers if each.subclasses]
    return {
        "names": sorted({name for each in patterns for name in _watched_names(each)}),
        "bases": sorted({name for each in bases for name in each.names}),
        "variables": sorted(
            {Variable.of(each.variable).name for each in triggers if each.variable}
        ),
    }


def _watched_names(pattern: Pattern) -> list[str]:
    # A name that is not a call covers what is below it, such as a module's classes.
    return [*pattern.names, *(f"{name}.*" for name in pattern.names if not pattern.is_call)]


class Seen:
    """What the processes of a job's runs reported."""

    def __init__(self, processes: Sequence[Process]) -> None:
        self._calls: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
        for call in (call for process in processes for call in process.calls):
            for name in call["names"]:
                self._calls[name].append(call)
        self._surroundings = [each.surroundings for each in processes if each.surroundings]
        self._is_16_bit = any(each.is_16_bit for each in processes)

    def touch(self, triggers: Sequence[Trigger]) -> Touch | None:
        hits = [hit for trigger in triggers for hit in self._hits(trigger)]
        certain = [hit for hit in hits if hit[1] is None]
        hits = sorted(certain or hits, key=lambda hit: len(hit[1] or ""))
        sites = list(dict.fromkeys(site for site, _ in hits if site.file))
        return Touch("yes" if certain else "maybe", sites, hits[0][1]) if hits else None

    def _hits(self, trigger: Trigger) -> Iterator[_Hit]:
        if trigger.text or not any(_fits(trigger, each) for each in self._surroundings):
            return
        conditions = [list(self._subclasses(trigger))] if trigger.subclasses else []
        conditions += [list(self._uses(pattern)) for pattern in trigger.patterns]
        if not all(conditions):
            return
        first, *others = conditions or [[(Site("", 0, 0), None)]]
        doubts = [
            trigger.when,
            trigger.catches and f"it is in a `try` that names {trigger.catches}",
        ]
        doubts += [hits[0][1] for hits in others if all(doubt for _, doubt in hits)]
        for site, doubt in first:
            yield site, "; and ".join(filter(None, (*doubts, doubt))) or None

    def _uses(self, pattern: Pattern) -> Iterator[_Hit]:
        if self._is_16_bit and {"torch.bfloat16", "torch.float16"} & set(pattern.names):
            yield Site("", 0, 0), f"it is in {pattern.written}"  # No call shows a dtype's name.
        for call in (
            call for name in _watched_names(pattern) for call in self._calls.get(name, ())
        ):
            answers = {_meets(call["arguments"], each) for each in pattern.arguments}
            if False not in answers:
                doubt = f"{pattern.written} has the arguments for it" if None in answers else None
                yield Site(call["site"][0], 0, call["site"][1]), doubt

    def _subclasses(self, trigger: Trigger) -> Iterator[_Hit]:
        bases = parse_pattern(str(trigger.subclasses)).names
        for found in (found for each in self._surroundings for found in each["classes"]):
            if found["base"] in bases and trigger.fits_class(set(found["methods"])):
                yield Site(found["site"][0], 0, found["site"][1]), None


def _fits(trigger: Trigger, surroundings: Mapping[str, Any]) -> bool:
    variable = Variable.of(trigger.variable or "")
    value = surroundings["variables"].get(variable.name)
    backend = surroundings["backend"] or ""
    if backend == "undefined":  # torch then chooses by the device.
        backend = "nccl" if surroundings["device"] == "cuda" else "gloo"
    return (
        (not trigger.variable or (value is not None and variable.accepts(value)))
        and (trigger.backend or "") in backend
        and trigger.device in (None, surroundings["device"])
    )


def _meets(arguments: Sequence[Sequence[Any]] | None, wanted: Argument) -> bool | None:
    """Tell whether a call has the wanted argument. None if that cannot be seen, as in C++."""
    if arguments is None:
        return None
    for position, keyword, value in arguments:
        if keyword == wanted.keyword or (
            wanted.position is not None and position == wanted.position
        ):
            # A call does not show whether it was passed by position or by keyword.
            return _is(value, wanted.value) and (True if wanted.keyword else None)
    return _is(None, wanted.value)


def _is(value: _Value | None, wanted: ast.expr) -> bool:
    match wanted:
        case ast.BoolOp(values=choices):
            return any(_is(value, choice) for choice in choices)
        case ast.Name("absent"):
            return value is None
        case _ if value is None:
            return False
    assert value is not None
    match wanted:
        case ast.Constant(constant) if constant is ...:
            return True
        case ast.UnaryOp(ast.Not(), operand):
            return not _is(value, operand)
        case ast.Name(kind):
            return bool(value["type"] == kind)
        case ast.Attribute(attr=name):
            return value.get("name") == name
        case ast.Tuple(elts=items) | ast.List(elts=items):
            own = value.get("items", ())
            return "items" in value and len(own) == len(items) and all(map(_is, own, items))
    return "value" in value and bool(value["value"] == ast.literal_eval(wanted))
