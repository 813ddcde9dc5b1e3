"""A team's code as a check: the repros that touch it, and the names and imports that it loses."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness._base.errors import BrokenEnvironment
from harness._base.words import counted, first_few
from harness._catalogue.patterns import parse_pattern
from harness._catalogue.repro import Repro
from harness._code import packages
from harness._code.files import find_files
from harness._code.patterns import fits
from harness._code.review import Code, Installed, Review, installed
from harness._code.touches import Vanished
from harness._environments.targets import Target
from harness._rules.finding import Checked, Item, Site
from harness._runner.check import Upgrade

SUBJECT = "code:names"
_NAMES_SHOWN, _LIBRARIES_SHOWN = 3, 6
_IS_NOT_SPARED = "the check or the `except` around it does not spare it"
_IS_MISSED = "your code needs it: a check or an `except` lets the code go on without it"
_RAISED_BY_A_LOST_NAME = {"AttributeError", "ImportError", "ModuleNotFoundError", "TypeError"}


class CodeCheck:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._files = find_files(paths)  # Now, so that a wrong path is refused before a long run.
        self._code: Code | None = None

    def subjects(self) -> Sequence[str]:
        return [SUBJECT]

    def run(self, subject: str, upgrade: Upgrade) -> Checked:
        self._code = self._code or Code(self._files, upgrade.repros)
        review = self._code.review(*(_installed(t, upgrade) for t in (upgrade.old, upgrade.new)))
        checked = upgrade.checked(
            subject,
            covered=counted(review.files, "Python file"),
            coverage=list(_coverage(review, upgrade)),
            touches=review.touches,
            data=_as_json(review, upgrade),
        )
        # As with breaks: in a run, an upgrade that the ledger knows is reported and does not fail.
        own = [result for result in upgrade.results if result.environment == upgrade.new.name]
        has_records = not any(r.is_held_to_current for r in own) and any(r.effect for r in own)
        known = {"is_in_ledger": True} if has_records and not upgrade.options.nightly else {}
        for lost in review.vanished:
            repros = list(_repros_of(lost, review, upgrade.repros))
            summary = f"{lost.name} is {'now required' if lost.is_required else 'gone'}"
            said = {"name": lost.name, "repros": repros, "details": [*_remedies(repros, upgrade)]}
            for where in _where(lost.sites, [lost.name, *repros], _IS_NOT_SPARED, review):
                checked = checked.with_finding("breaks", summary, **said, **where, **known)
        for group in packages.by_cause(review.imports):
            library, summary = group[0].library, packages.summary_of(group)
            details = list(packages.details_of(group, upgrade.new, upgrade.may_install))
            said = {"name": library.name, "cause": group[0].failure.error, "details": details}
            sites = {site: is_certain for each in group for site, is_certain in each.sites.items()}
            names = [library.name, *(each.name for each in group)]
            for where in _where(sites, names, _IS_MISSED, review):
                checked = checked.with_finding("breaks", summary, **said, **where, **known)
        if absent := first_few(review.libraries.only_before, _LIBRARIES_SHOWN):
            summary = f"not installed on {upgrade.new.name}, so not checked: {absent}"
            cure = "install your packages there, as with -r requirements.txt"
            checked = checked.with_finding("missing", summary, details=[cure], **known)
        if why := review.why_names_are_unchecked:
            summary = "torch names that vanish were not looked for"
            checked = checked.with_finding("missing", summary, details=[why], **known)
        if unread := [f"{f.file}: {f.reason}" for f in review.unread if f.may_use_torch]:
            summary = f"{counted(len(unread), 'file')} that may use torch could not be read"
            checked = checked.with_finding("missing", summary, details=unread, **known)
        return checked


def _installed(target: Target, upgrade: Upgrade) -> Installed:
    """Return a side with an interpreter to ask. Only a side that has none yet is built."""
    environment = target.environment
    found = installed(environment, upgrade.side(target).torch)
    if upgrade.may_install and (target.extra_packages or not (found.python and found.torch)):
        with contextlib.suppress(BrokenEnvironment):  # The review then says that it is absent.
            upgrade.interpreter(target)
    if target.interpreter:  # Preferred, since this one may hold the team's packages.
        found = Installed(target.name, target.interpreter.torch, target.interpreter.executable)
    is_teams = bool(environment.interpreter or environment.packages or target.extra_packages)
    return found._replace(has_teams_packages=is_teams and not target.conflict)


def _where(
    sites: Mapping[Site, bool], names: Collection[str], doubt: str, review: Review
) -> Iterator[dict[str, Any]]:
    """Yield a finding's fields for the sites that are open, and for those that comments accept."""
    reasons = {site: review.comments.reason_at(site, names) for site in sites}
    for reason in dict.fromkeys(reasons.values()):
        own = {site: sites[site] for site in sites if reasons[site] == reason}
        in_doubt = None if any(own.values()) else doubt
        yield {"sites": _surest(own), "doubt": in_doubt, "accepted": reason}


def _surest(sites: Mapping[Site, bool]) -> list[Site]:
    """Return the certain sites or, if there are none, the doubtful ones."""
    return sorted([site for site, is_certain in sites.items() if is_certain] or sites)


def _repros_of(lost: Vanished, review: Review, repros: Sequence[Repro]) -> Iterator[str]:
    """Name the repros that show the loss of a name at the same sites."""
    name = lost.name.partition("(")[0]
    for repro in repros:
        touch, header = review.touches.get(repro.name), repro.header
        is_of_a_lost_name = any(each.raises in _RAISED_BY_A_LOST_NAME for each in header.symptom)
        if touch and is_of_a_lost_name and set(lost.sites) & set(touch.sites):
            patterns = (parse_pattern(use) for trigger in header.trigger for use in trigger.uses)
            names = (each for pattern in patterns for each in pattern.names)
            if any(fits(each, name) or each.startswith(f"{name}.") for each in names):
                yield repro.name


def _remedies(repros: Sequence[str], upgrade: Upgrade) -> Iterator[str]:
    for result in upgrade.results:
        if result.repro in repros and result.environment == upgrade.new.name:
            passing = [each.summary for each in result.remedies if each.outcome == "passes"]
            yield from (f"remedy ({result.repro}): {summary}" for summary in passing[:1])


def _coverage(review: Review, upgrade: Upgrade) -> Iterator[Item]:
    files = counted(review.files, "Python file")
    imported = first_few(review.libraries.compared, _LIBRARIES_SHOWN)
    yield Item(f"Your code: {files}" + (f"; imported on both: {imported}" if imported else ""))
    if absent := first_few(review.libraries.not_compared, _LIBRARIES_SHOWN):
        yield Item(
            f"Libraries that were not checked, since a side lacks them: {absent}; add -r FILE"
        )
    if unread := [
        f"{each.file}: {each.reason}" for each in review.unread if not each.may_use_torch
    ]:
        yield Item(
            f"{counted(len(unread), 'file')} with no sign of torch could not be read", unread
        )
    if folders := first_few(review.left_out, _NAMES_SHOWN):
        yield Item(f"Left out as not your code: {folders}; give a package in there by its own path")
    own = (result for result in upgrade.results if result.environment == upgrade.new.name)
    if skipped := [r.repro for r in own if r.outcome == "skipped" and r.repro in review.touches]:
        yield Item(f"{len(skipped)} that may touch your code did not run: {', '.join(skipped)}")


def _as_json(review: Review, upgrade: Upgrade) -> dict[str, Any]:
    selected = dict.fromkeys(result.repro for result in upgrade.results)
    return {
        "touches": [
            {
                "repro": name,
                "certainty": touch.certainty,
                "sites": [*map(Site.as_json, touch.sites)],
            }
            for name, touch in review.touches.items()
            if name in selected
        ],
        "vanished": [
            {"name": each.name, "sites": [*map(Site.as_json, _surest(each.sites))]}
            for each in review.vanished
        ],
        "imports": [
            {
                "name": each.name,
                "package": each.library.name,
                "version": each.library.version,
                "error": each.failure.error,
                "dies_in": each.failure.dies_in and each.failure.dies_in.name,
                "sites": [*map(Site.as_json, _surest(each.sites))],
            }
            for each in review.imports
        ],
        "code": {
            "files": review.files,
            "no_sign": [name for name in selected if name not in review.touches],
            "looked_for_vanished": not review.why_names_are_unchecked,
            "unread": [{"file": each.file, "reason": each.reason} for each in review.unread],
            "left_out": list(review.left_out),
        },
    }
