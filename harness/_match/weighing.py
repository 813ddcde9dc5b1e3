"""How much a repro's clues count, given the rest of the report. Confidence must be earned."""

import re
from collections.abc import Iterator, Sequence

from harness._catalogue.header import Header
from harness._catalogue.triggers import Trigger
from harness._logs.report import Report
from harness._match.context import Context, names_in
from harness._match.evidence import Clue, Confidence, other_wordings, strongest, symptom_clues
from harness._match.messages import has_many_causes, is_about_a_name, names_a_module

_NO_SIGN = "that has other causes too, and the text shows no sign of this one"


def best_clue(header: Header, report: Report, context: Context) -> Clue | None:
    """Return the strongest evidence that the report shows this repro's failure."""
    shown = [_weighed(each, header, context) for each in symptom_clues(header, report)]
    others = [_weighed(each, header, context) for each in other_wordings(header, report)]
    best = strongest([*shown, *others])
    if best is None or (header.in_reports.unless and context.has(header.in_reports.unless)):
        return None
    messages = {each.words for each in shown if each.confidence is Confidence.MEDIUM} - {""}
    if len(messages) > 1 and any(each.of_cause for each in shown):
        return best._replace(confidence=Confidence.HIGH, why="several of its messages are there")
    return best


def among_others(clues: Sequence[Clue]) -> Iterator[Clue]:
    """Yield each repro's clue, less sure where another repro explains the same line as well."""
    for index, clue in enumerate(clues):
        rivals = (each for each in (*clues[:index], *clues[index + 1 :]) if _rivals(each, clue))
        if clue.confidence is Confidence.HIGH and any(rivals):
            why = f"{clue.why}; another known failure has this message too"
            yield clue._replace(confidence=Confidence.MEDIUM, why=why)
        else:
            yield clue


def is_common(header: Header) -> bool:
    """Tell whether a repro is the usual cause of its symptom."""
    return "common" in header.tags


def _rivals(other: Clue, clue: Clue) -> bool:
    is_as_strong = other.confidence is Confidence.HIGH and other.stack_agrees >= clue.stack_agrees
    return is_as_strong and other.line == clue.line


def _weighed(clue: Clue, header: Header, context: Context) -> Clue:
    if clue.confidence is Confidence.LOW:
        return clue
    if header.in_reports.needs and not context.has(header.in_reports.needs):
        return clue._replace(confidence=Confidence.LOW, why=f"{clue.why}; {_NO_SIGN}")
    # Such a repro is about code that catches an error, not about the mistake that raises it.
    is_about_catching = bool(header.trigger) and all(trigger.catches for trigger in header.trigger)
    if not (has_many_causes(clue.words) or is_about_catching):
        return clue
    triggers = [trigger for trigger in header.trigger if context.shows(trigger)]
    if any(_is_named(trigger, clue.words) for trigger in triggers):
        return clue
    if clue.stack_agrees and (triggers or not header.trigger):
        return clue
    if header.in_reports.needs or clue.stack_agrees or any(map(_is_particular, triggers)):
        why = "that has other causes too, but the text shows signs of this one"
    elif names_a_module(clue.words):
        why = "that has other causes too, but it is this very module"
    elif is_common(header):
        why = "that has other causes too, but this is the usual one"
    elif is_about_a_name(clue.words) and not header.trigger:
        why = "that has other causes too"
    else:
        return clue._replace(confidence=Confidence.LOW, why=f"{clue.why}; {_NO_SIGN}")
    return clue._replace(confidence=Confidence.MEDIUM, why=f"{clue.why}; {why}", is_vague=True)


def _is_named(trigger: Trigger, words: str) -> bool:
    """Tell whether the message is about the very name or keyword that the trigger uses."""
    return is_about_a_name(words) and not {*names_in(trigger)}.isdisjoint(re.findall(r"\w+", words))


def _is_particular(trigger: Trigger) -> bool:
    """Tell whether a trigger, seen in a log, says more than "this job uses FSDP".

    One name is not enough if the failure also takes a condition that no log shows.
    """
    parts = [*trigger.uses, *trigger.overrides, trigger.variable, trigger.text, trigger.backend]
    return not trigger.when or len([part for part in parts if part]) > 1
