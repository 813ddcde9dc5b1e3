"""The one answer of a run, which is stored, and which every format shows."""

from collections.abc import Iterable
from typing import Literal

from harness._base.errors import FINE, NO_ANSWER, PROBLEM
from harness._base.schema import Frozen
from harness._rules.finding import Checked, Finding, Side, Standing
from harness._rules.policy import Mode

STATUSES: dict[Standing, int] = {"fails": PROBLEM, "unanswered": NO_ANSWER, "doubt": NO_ANSWER}


class Answer(Frozen):
    format: Literal[1] = 1
    mode: Mode
    interrupted: bool = False
    checked: tuple[Checked, ...] = ()  # Each finding has its standing.

    @property
    def findings(self) -> list[Finding]:
        return [finding for each in self.checked for finding in each.findings]

    @property
    def status(self) -> int:
        return exit_status(self.findings, interrupted=self.interrupted)

    @property
    def upgrades(self) -> dict[str, tuple[Side, Side]]:
        """Return the two sides of each upgrade, by the name of the new side."""
        pairs = reversed([(each.old, each.new) for each in self.checked if each.old and each.new])
        return {new.name: (old, new) for old, new in pairs}

    def without(self, findings: Iterable[Finding]) -> "Answer":
        unwanted = {finding.model_dump_json() for finding in findings}

        def rest(checked: Checked) -> Checked:
            kept = (f for f in checked.findings if f.model_dump_json() not in unwanted)
            return checked.model_copy(update={"findings": tuple(kept)})

        return self.model_copy(update={"checked": tuple(map(rest, self.checked))})

    def has_read_code(self, environment: str) -> bool:
        return any(c.touches is not None and c.environment == environment for c in self.checked)


def exit_status(findings: Iterable[Finding], *, interrupted: bool = False) -> int:
    """Return 1 if a finding fails the run, else 3 if the question is still open, else 0."""
    statuses = {STATUSES.get(finding.standing, FINE) for finding in findings}
    if PROBLEM in statuses:
        return PROBLEM
    return NO_ANSWER if interrupted or NO_ANSWER in statuses else FINE
