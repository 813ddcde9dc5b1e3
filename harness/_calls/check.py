"""A recording's calls as findings of the job, or of the tests, that made them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from harness._base.errors import BrokenEnvironment
from harness._base.files import shown
from harness._base.secrets import without_secrets
from harness._calls.doubts import checked_sites
from harness._calls.drafts import write_draft
from harness._calls.known import repro_for
from harness._calls.recording import Recording
from harness._calls.replay import Replayed, replay
from harness._calls.wording import extent_of, short_name, summary_of
from harness._code.comments import comments_at
from harness._code.ran import is_made_on
from harness._match.known import KnownFailures
from harness._report.progress import ProgressBar
from harness._rules.diagnosis import one_line
from harness._rules.finding import CALLS, Checked, Finding, Item, Site
from harness._runner.check import Upgrade

_BELOW_SITE_PACKAGES = re.compile(r".*/(site|dist)-packages/")
# What became, on the new side, of the job or the test that made a call.
Fate = Callable[[Replayed], str]
PASSES, FAILS, DOES_NOT_RUN = "passes", "fails", "does not run"


class Calls:
    """The verdicts on one recording."""

    def __init__(self, recording: Recording, upgrade: Upgrade, fate: Fate) -> None:
        self._upgrade, self._trouble = upgrade, None
        self._old, self._new = upgrade.side(upgrade.old), upgrade.side(upgrade.new)
        pythons = (upgrade.interpreter(side).executable for side in (upgrade.old, upgrade.new))
        ProgressBar().announce(f"making its torch calls on {self._old.name} and {self._new.name}")
        try:
            replayed = replay(recording, *pythons)
        except BrokenEnvironment as error:
            replayed, self._trouble = [], str(error)
        self.all = [_as_far_as_it_counts(each, fate, self._new.torch) for each in replayed]
        self.differing = [each for each in self.all if each.kind not in ("alike", "left out")]

    def added_to(
        self, checked: Checked, known: KnownFailures, ran: Collection[Site], *, trains_alike: bool
    ) -> Checked:
        """Return a job's or a suite's answer with its calls, and the doubts that they settle."""
        upgrade, groups = self._upgrade, defaultdict(list)
        for each in self.differing:
            groups[each.call, each.kind].append(each)
        findings = [f for group in groups.values() for f in self._findings(group, known)]
        if self._trouble:
            summary = "the torch calls were not compared"
            findings.append(self._finding("missing", summary, details=[self._trouble]))
        left_out = sum(each.kind == "left out" for each in self.all)
        counts = {"calls_compared": len(self.all) - left_out, "calls_left_out": left_out}
        settled = checked_sites(
            upgrade.doubts, upgrade.repros, ran, self.all, trains_alike=trains_alike
        )
        update = {
            "findings": (*findings, *checked.findings),
            "details": (*checked.details, Item(extent_of(self.all))),
            "checked_sites": settled,
            "data": {**(checked.data or {}), **counts},
        }
        return checked.model_copy(update=update)

    def _findings(self, group: Sequence[Replayed], known: KnownFailures) -> Iterator[Finding]:
        """Yield the finding of one call, apart for the sites that a comment accepts."""
        first, old, new = group[0], self._old, self._new
        repro, draft = repro_for(first, known.changed_between(old, new)), None
        how = f"{first.new} on {new.name}, {first.old} on {old.name}"
        details = [one_line(first.why.partition(": ")[2]) if first.kind == "raises" else how]
        if first.caller != first.site:
            details.append(f"called at {_BELOW_SITE_PACKAGES.sub('', str(first.caller))}")
        if repro:
            details.append(f"known failure {repro.name}: {repro.header.title}")
            details.append(f"remedy: {known.remedy(repro, new) or 'none known'}")
        elif body := next((each.draft for each in group if each.draft), None):
            draft = shown(write_draft(first, body, old, new, self._upgrade.drafts))
            data = ", which holds some of your values" if body.holds_data else ""
            details.append(f"No repro has this. Draft: {draft}{data}")
            name = draft.rpartition("/")[2].removesuffix(".py")
            details.append(f"to check it every night: repro new calls/{name} --from {draft}")
        else:
            details.append("No repro has this, and no short script shows it")
        repros, sites = [repro.name] if repro else [], list(dict.fromkeys(e.site for e in group))
        comments, names = comments_at(sites), [first.call, short_name(first.call), *repros]
        reasons = {site: comments.reason_at(site, names) for site in sites}
        for reason in dict.fromkeys(reasons.values()):
            yield self._finding(
                "breaks",
                summary_of(first),
                name=first.call,
                cause=first.kind,
                details=details,
                sites=[site for site in sites if reasons[site] == reason],
                repros=repros,
                accepted=reason,
                evidence={"draft": draft},
            )

    def _finding(self, effect: str, summary: str, **fields: object) -> Finding:
        own = {"check": CALLS, "name": "", "environment": self._new.name, "effect": effect}
        return without_secrets(Finding.model_validate({**own, "summary": summary, **fields}))


def _as_far_as_it_counts(call: Replayed, fate: Fate, torch: str | None) -> Replayed:
    """Leave out a call that differs if the code does not make it on the new side."""
    if call.kind in ("alike", "left out"):
        return call
    # The real run shows whether a call raises there. Code often checks first, or catches it.
    is_made = fate(call) == FAILS if call.kind == "raises" else fate(call) != DOES_NOT_RUN
    if is_made and is_made_on(torch, call.caller, call.call.rpartition(".")[2]):
        return call
    return call.model_copy(update={"kind": "left out", "why": "that only the old side makes"})


def calls_as_json(findings: Sequence[Finding]) -> list[dict[str, Any]]:
    """Return an entry for each site of each call that differs."""
    entries = {
        (each.environment, each.name, each.cause, site): {
            "call": each.name,
            "what": each.cause,
            "site": site.as_json(),
            "repro": next(iter(each.repros), None),
            "draft": each.evidence.get("draft"),
            "accepted": each.accepted,
        }
        for each in findings
        if each.check == CALLS and isinstance(each.evidence, dict)
        for site in each.sites
    }
    return list(entries.values())
