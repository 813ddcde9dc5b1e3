"""What was found in a team's code, and which results may therefore fail a run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness._base.errors import FINE, NO_ANSWER, PROBLEM
from harness._rules.finding import Site, Touch
from harness._rules.result import Result, exit_status


class Vanished(NamedTuple):
    """A torch name or keyword argument that the code uses, and that the upgrade takes away."""

    name: str
    sites: Sequence[Site]
    doubt: str | None = None
    accepted: str | None = None


class Unread(NamedTuple):
    file: str
    reason: str
    may_use_torch: bool


@dataclass(frozen=True)
class Findings:
    """What an upgrade touches in a team's code."""

    files: int
    touches: Mapping[str, Touch]  # By repro. Every other repro has no sign.
    vanished: Sequence[Vanished] = ()
    why_names_are_unchecked: str | None = None
    unread: Sequence[Unread] = ()
    left_out: Sequence[str] = ()  # Virtual environments, and copies of torch.
    gates: bool = True  # False in a run where the new side is compared with its own records.

    def touching(self, results: Iterable[Result]) -> list[Result]:
        """Return the results that touch the code, the certain ones first."""
        found = (result for result in results if result.repro in self.touches)
        return sorted(found, key=lambda result: self.touches[result.repro].certainty != "yes")

    def status(self, results: Sequence[Result], *, is_whole: bool = True) -> int:
        """Return the exit status of an upgrade, in which only what touches the code gates."""
        if any(each.accepted is None for each in self.vanished):
            return PROBLEM
        is_whole = is_whole and not any(each.may_use_torch for each in self.unread)
        if touching := self.touching(results):
            return exit_status(touching, strict=False, is_whole=is_whole, is_part=True)
        return FINE if is_whole else NO_ANSWER


def may_touch(result: Result, findings: Mapping[str, Findings]) -> bool:
    """Tell whether a result of a run concerns the code. Where none was read, all do."""
    found = findings.get(result.handoff.reader if result.handoff else result.environment)
    return found is None or result.repro in found.touches


def status_of_run(
    results: Sequence[Result],
    findings: Mapping[str, Findings],
    *,
    strict: bool,
    is_whole: bool,
    is_part: bool,
) -> int:
    """Return a run's exit status. In an upgrade, only what touches the code gates."""
    gating = [result for result in results if may_touch(result, findings)]
    is_part = is_part or any(result.outcome != "skipped" for result in results)
    statuses = [exit_status(gating, strict=strict, is_whole=is_whole, is_part=is_part)]
    statuses += [found.status([]) for found in findings.values() if found.gates]
    return PROBLEM if PROBLEM in statuses else max(statuses)
