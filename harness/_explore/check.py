"""The search for new failures as a check."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness._base.files import write_output
from harness._explore import wording
from harness._explore.family import Chosen
from harness._explore.findings import SUBJECT, with_search
from harness._explore.rules import FoundFailure
from harness._explore.search import Request, explore, new_seed
from harness._report.progress import ProgressBar
from harness._rules.finding import Checked
from harness._runner.check import Upgrade


class ExploreCheck:
    """Searches with a new seed, and keeps its drafts in the run's folder."""

    def __init__(self, families: Chosen, budget: int) -> None:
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
