"""A team's code as a check: the repros that touch it, and the names that it loses."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from harness._base.errors import BrokenEnvironment
from harness._base.words import counted, first_few
from harness._catalogue.patterns import parse_pattern
from harness._catalogue.repro import Repro
from harness._code.files import find_files
from harness._code.patterns import fits
from harness._code.review import Code, Installed, Review, installed
from harness._code.touches import Vanished
from harness._environments.targets import Target
from harness._rules.finding import Checked, Item, Site
from harness._runner.check import Upgrade

SUBJECT = "code:names"
_NAMES_SHOWN = 3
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
            checked = checked.with_finding(
                "breaks",
                f"{lost.name} is gone",
                name=lost.name,
                sites=lost.sites,
                doubt=lost.doubt,
                repros=repros,
                details=list(_remedies(repros, upgrade)),
                **known,
            )
        if why := review.why_names_are_unchecked:
            summary = "torch names that vanish were not looked for"
            checked = checked.with_finding("missing", summary, details=[why], **known)
        if unread := [f"{f.file}: {f.reason}" for f in review.unread if f.may_use_torch]:
            summary = f"{counted(len(unread), 'file')} that may use torch could not be read"
            checked = checked.with_finding("missing", summary, details=unread, **known)
        return checked


def _installed(target: Target, upgrade: Upgrade) -> Installed:
    """Return a side with an interpreter to ask. Only a side that has none yet is built."""
    found = installed(target.environment, upgrade.side(target).torch)
    if not (found.python and found.torch):
        with contextlib.suppress(BrokenEnvironment):  # The review then says that it is absent.
            upgrade.interpreter(target)
    if target.interpreter:  # Preferred, since this one may hold the team's packages.
        return Installed(target.name, target.interpreter.torch, target.interpreter.executable)
    return found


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
    yield Item(f"Your code: {files}, without the libraries it imports")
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
            {"name": each.name, "sites": [*map(Site.as_json, each.sites)]}
            for each in review.vanished
        ],
        "code": {
            "files": review.files,
            "no_sign": [name for name in selected if name not in review.touches],
            "looked_for_vanished": not review.why_names_are_unchecked,
            "unread": [{"file": each.file, "reason": each.reason} for each in review.unread],
            "left_out": list(review.left_out),
        },
    }
