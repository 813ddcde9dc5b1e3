"""The search for new failures as a check."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness._base.files import write_output
from harness._base.words import counted
from harness._explore import wording
from harness._explore.family import Family
from harness._explore.rules import Exploration, FoundFailure
from harness._explore.search import Request, explore, new_seed
from harness._report.progress import ProgressBar
from harness._rules.finding import Checked, Finding
from harness._runner.check import Upgrade

SUBJECT = "explore:search"


class ExploreCheck:
    """Searches with a new seed, and keeps its drafts in the run's folder."""

    def __init__(self, families: Sequence[Family], budget: int) -> None:
        self._families, self._budget = families, budget

    def subjects(self) -> Sequence[str]:
        return [SUBJECT]

    def run(self, subject: str, upgrade: Upgrade) -> Checked:
        assert upgrade.folder
        below = upgrade.folder.path / "explore" / upgrade.new.name
        request = Request(self._families, upgrade.repros, self._budget, new_seed(), below)
        told = [
            FoundFailure.model_validate(each.evidence) for each in upgrade.told if each.evidence
        ]
        sides, free = [upgrade.old, upgrade.new], upgrade.options.free
        found = explore(sides, replace(request, told=told), ProgressBar(), temporary=free)
        if found.was_interrupted:
            raise KeyboardInterrupt
        below.mkdir(parents=True, exist_ok=True)
        write_output(Path(below, "findings.json"), wording.as_json(found))
        again = ["repro", "explore", upgrade.old.typed, upgrade.new.typed, f"--seed={found.seed}"]
        checked = upgrade.checked(subject, rerun=shlex.join([*again, f"--budget={self._budget}"]))
        return with_search(checked, found, is_brief=True)


def with_search(checked: Checked, found: Exploration, *, is_brief: bool = False) -> Checked:
    """Add a search's findings. A brief answer leaves out what is not worse, or is known."""
    cases = sum(each.outcomes.total() for each in found.coverage)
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
