"""What a search found, as findings."""

from typing import Any

from harness._base.words import counted
from harness._explore import wording
from harness._explore.rules import Exploration, FoundFailure
from harness._rules.finding import Checked, Finding

SUBJECT = "explore:search"


def with_search(checked: Checked, found: Exploration, *, is_brief: bool = False) -> Checked:
    """Add a search's findings. A brief answer leaves out what is not worse, or is known."""
    cases = sum(each.cases for each in found.coverage)
    worse = (each for each in found.findings if each.trial.is_worse and not each.known_as)
    update: dict[str, Any] = {
        "findings": tuple(failure_as_finding(each, found.old, found.new) for each in worse),
        "covered": f"{counted(cases, 'drawn case')}",
        "coverage": tuple(wording.coverage_of(found)),
        "background": tuple(s._replace(is_minor=is_brief) for s in wording.background_of(found)),
    }
    checked = checked.model_copy(update=update)
    for summary, details in wording.gaps_in(found):
        checked = checked.with_finding("missing", summary, details=details)
    return checked


def failure_as_finding(failure: FoundFailure, old: str, new: str) -> Finding:
    trial = failure.trial
    return Finding(
        check="explore",
        name=trial.call,
        environment=new,
        effect="breaks",
        summary=wording.summary_with_calls(failure),
        details=tuple(wording.details_of(failure, old)),
        cause=" ".join((trial.family, trial.after.outcome, trial.after.error, *trial.case.traits)),
        evidence=failure.model_copy(update={"was_told": True}).model_dump(mode="json"),
    )
