"""An upgrade in words: the verdict first, then what to do, and the rest on request."""

import re
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import NamedTuple

from harness._base.errors import FINE, NO_ANSWER, PROBLEM
from harness._base.terminal import Colour
from harness._base.words import counted, first_few
from harness._code.wording import code_coverage, count_in_code, is_only_possibly_worse
from harness._jobs.wording import colour_of, job_headline, job_items, job_title
from harness._report.build_change import describe_builds
from harness._report.outline import Item, Outline, Section
from harness._report.text import ONLY_OWN_REPROS, notes_of
from harness._report.upgrade_lists import Lists, conflict_of, named
from harness._rules.policy import Acceptance
from harness._rules.upgrade import Upgrade

_NAMES_SHOWN = 3
_LINES_SHOWN = 5
_CUDA_LIBRARY = re.compile(r"(nvidia|cuda)-.*")
_ANSWERS: dict[int, tuple[str, Colour]] = {
    FINE: ("Nothing that was tested gets worse", "green"),
    PROBLEM: ("Worse", "red"),
    NO_ANSWER: ("No full answer", "yellow"),
}


class Asked(NamedTuple):
    """What the command was given, where that changes the words and not the answer."""

    verbose: bool = False
    offline_platform: str | None = None
    stand_ins: Sequence[tuple[str, str]] = ()  # A side, and the recorded one that answers for it.
    drops_bundled: bool = False
    unused: Sequence[tuple[Acceptance, str]] = ()  # With why each no longer applies.


def outline(upgrade: Upgrade, asked: Asked) -> Outline:
    old, new = upgrade.old, upgrade.new
    lists = Lists(upgrade, verbose=asked.verbose)
    build = describe_builds(old, new, offline=bool(asked.offline_platform))
    warnings = [
        Item(text, [f"in {first_few(places, _NAMES_SHOWN)}"])
        for text, places in upgrade.new_warnings.items()
    ]
    memory = [
        Item(f"{name}: {before / 1e6:,.0f} MB on {old.name}, {after / 1e6:,.0f} MB on {new.name}")
        for name, (before, after) in upgrade.memory_changes.items()
    ]
    entries = [Item(f"{entry.repro} ({entry.reason}): {why}") for entry, why in asked.unused]
    details = [
        Section("Notes", list(map(Item, notes_of(upgrade.in_order))), "yellow"),
        Section("Other packages that differ", list(_packages(upgrade)), folded=True),
        Section(f"Warnings only on {new.name}", warnings, folded=True),
        Section("Peak memory beyond torch's import", memory),
    ]
    sections = [
        *(Section(job_title(job), list(job_items(job)), colour_of(job)) for job in upgrade.jobs),
        *lists.breaks(),
        lists.rollback_risks(),
        Section("The build", list(map(Item, build)), "yellow"),
        *lists.others(),
        Section("Coverage", list(_coverage(upgrade, asked))),
        *(each if asked.verbose else _shortened(each) for each in details),
        Section("Accept entries that no longer apply", entries, "yellow"),
    ]
    word, colour = _ANSWERS[upgrade.status]
    if upgrade.findings and upgrade.status == FINE:
        word = "No sign that your code gets worse"
    elif upgrade.status == PROBLEM and is_only_possibly_worse(upgrade):
        word = "May be worse"
    parts = [*map(job_headline, upgrade.jobs), *[counts_of(upgrade)] * bool(upgrade.tags)]
    parts += ["checkpoints are untested"] * bool(upgrade.not_handed_over)
    return Outline(
        answer=f"{'Interrupted. ' * (not upgrade.is_whole)}{word}: {'; '.join(parts)}",
        colour=colour,
        lead=list(_lead(upgrade, asked)),
        sections=[section for section in sections if section.items],
    )


def counts_of(upgrade: Upgrade) -> str:
    """Count an upgrade's lists or, if the team's code was read, its breaks by how they touch it."""
    breaks = upgrade.breaks
    accepted = sum(bool(result.accepted) for result in breaks)
    remark = f" ({accepted} accepted)" * bool(accepted)
    if upgrade.findings:
        return count_in_code(upgrade.findings, breaks) + remark
    counts = [f"breaks {len(breaks) + bool(upgrade.new.conflict)}{remark}"]
    counts += [f"fixes {len(upgrade.fixes)}"]
    counts += [f"refused {len(upgrade.refused)}"] * bool(upgrade.refused)
    return ", ".join([*counts, f"remains {len(upgrade.remains)}"])


def _lead(upgrade: Upgrade, asked: Asked) -> Iterator[str]:
    source = ", from the ledger" if asked.offline_platform else ""
    yield f"Upgrade from {named(upgrade.old)} to {named(upgrade.new)}{source}."
    for side, recorded in asked.stand_ins:
        yield f"{side} is not recorded, so the nearest release answers for it: {recorded}."
    if len(upgrade.breaks) > _LINES_SHOWN and not upgrade.findings and not upgrade.jobs:
        yield "Add --for PATH to see which touch your code, or --job COMMAND to try your job."


def _shortened(section: Section) -> Section:
    more = len(section.items) - _LINES_SHOWN
    last = [Item(f"{more} more, which -v lists")] * (more > 0)
    return section._replace(items=[*section.items[:_LINES_SHOWN], *last])


def _coverage(upgrade: Upgrade, asked: Asked) -> Iterator[Item]:
    ran, total, platform = len(upgrade.compared), len(upgrade.tags), asked.offline_platform
    if not total:
        yield Item("Only your job was run. To run the catalogue too, add the path 'bundled'")
        return
    handed = sum(r.outcome not in ("skipped", "error") for r in upgrade.forward)
    handoffs = f", {handed} also written on one and read on the other" * bool(handed)
    if platform:
        recorded = f"{ran} of {total} repros are recorded for both on {platform}"
        yield Item(f"Nothing was run: {recorded}{handoffs}")
    else:
        yield Item(f"{ran} of {total} repros ran on both{handoffs}")
    if asked.drops_bundled:
        yield Item(ONLY_OWN_REPROS)
    if platform and (names := upgrade.not_handed_over):
        yield Item(
            f"The ledger cannot say whether checkpoints cross between these two; drop --offline to "
            f"run {counted(len(names), 'repro')}: {first_few(names, _NAMES_SHOWN)}"
        )
    if findings := upgrade.findings:
        yield from starmap(Item, code_coverage(findings, list(upgrade.after.values())))
        others = len(upgrade.breaks) - len(findings.touching(upgrade.breaks))
        no_sign = len(upgrade.tags.keys() - findings.touches.keys())
        yield Item(
            f"No sign of {no_sign} repros, of which {others} break. That is no proof that they "
            "spare your code; --json lists them"
        )
    yield from _skipped(upgrade, asked)
    yield from _unanswered(upgrade)
    yield from conflict_of(upgrade.old)
    untested = [*upgrade.untested, "more than one host"]
    untested += ["your own build and packages"] * bool(platform)
    yield Item(f"Untested: {', '.join(untested)}")
    if upgrade.unmet_tags:
        yield Item(f"Required, but skipped or on no repro: {', '.join(upgrade.unmet_tags)}")


def _skipped(upgrade: Upgrade, asked: Asked) -> Iterator[Item]:
    groups = list(upgrade.skipped.items())
    shown = groups if asked.verbose else groups[:_NAMES_SHOWN]
    for reason, repros in shown:
        skipped = "recorded as skipped" if asked.offline_platform else f"skipped, {reason}"
        yield Item(f"{len(repros)} {skipped}: {first_few(repros, _NAMES_SHOWN)}")
    if more := sum(len(repros) for _, repros in groups[len(shown) :]):
        yield Item(f"{more} skipped for other reasons, which -v lists")


def _unanswered(upgrade: Upgrade) -> Iterator[Item]:
    by_reason: dict[tuple[str, ...], list[str]] = {}
    for result in upgrade.unanswered:
        why = [f"on {result.environment}, {result.change_reason or result.reason}"]
        why += [result.reason] if result.change_reason and result.diagnosis else []
        by_reason.setdefault(tuple(why), []).append(result.repro)
    for lines, repros in by_reason.items():
        yield Item(f"{len(repros)} without an answer: {first_few(repros, _NAMES_SHOWN)}", lines)


def _packages(upgrade: Upgrade) -> Iterator[Item]:
    changes = upgrade.package_changes
    cuda = set(filter(_CUDA_LIBRARY.fullmatch, changes))
    for name, (before, after) in changes.items():
        if name not in cuda:
            yield Item(f"{name}: {before or 'absent'} -> {after or 'absent'}")
    if cuda:
        yield Item(f"{len(cuda)} of NVIDIA's libraries, which --json lists")
