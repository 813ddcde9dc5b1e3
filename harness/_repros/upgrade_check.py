"""What `repro upgrade` says beyond each repro's findings: coverage, the builds and the packages."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from harness._base.versions import without_label
from harness._base.words import counted, first_few
from harness._repros.build_wording import builds_as_json, describe_builds
from harness._repros.check import notes_section
from harness._repros.upgrade import UpgradeResults
from harness._rules.finding import REPROS, Checked, Item, Section
from harness._rules.policy import Acceptance

_NAMES_SHOWN = 3
_MANY_BREAKS = 5
_CUDA_LIBRARY = re.compile(r"(nvidia|cuda)-.*")


class Question(NamedTuple):
    """What the command was asked, besides its two sides and its repros."""

    required_tags: Sequence[str] = ()
    accept: Sequence[Acceptance] = ()
    acceptable: Collection[str] = ()  # Every name that an `accept` entry could mean.
    has_other_checks: bool = False
    offline_platform: str | None = None
    from_ledger: Sequence[str] = ()  # The repros that a live upgrade did not run.
    stand_ins: Sequence[tuple[str, str]] = ()  # A side, and the recorded one that answers for it.
    unsure: Sequence[str] = ()  # Why a side's record may be of another torch than it has now.


def check_upgrade(upgrade: UpgradeResults, asked: Question) -> Checked:
    checked = Checked(
        check=REPROS,
        old=upgrade.old,
        new=upgrade.new,
        covered=counted(len(upgrade.compared), "repro") if upgrade.compared else "",
        lead=tuple(_lead(upgrade, asked)),
        coverage=tuple(_coverage(upgrade, asked)),
        background=tuple(_background(upgrade, asked)),
        data=_as_json(upgrade, asked),
    )
    for side in (side for side in (upgrade.old, upgrade.new) if side.conflict):
        # If the packages do not install beside the old torch, the two were not compared as asked.
        checked = checked.with_finding(
            "missing" if upgrade.old.conflict else "breaks",
            f"your packages do not install beside {side.name}",
            details=[side.conflict, f"{side} ran without them"],
        )
    if upgrade.tags and not upgrade.compared:
        checked = checked.with_finding("missing", "no repro has an answer on both sides")
    if tags := upgrade.unmet_tags(asked.required_tags):
        summary = f"required, but skipped or on no repro: {', '.join(tags)}"
        checked = checked.with_finding("missing", summary)
    for why in asked.unsure:
        checked = checked.with_finding("missing", "a record may be out of date", details=[why])
    for name in upgrade.not_handed_over if asked.offline_platform else ():
        why = "the ledger has no checkpoints that cross between these two; drop --offline"
        cell = name, upgrade.new.name
        checked = checked.with_finding("missing", name, name=name, details=[why], cell=cell)
    return checked


def _lead(upgrade: UpgradeResults, asked: Question) -> Iterator[str]:
    if asked.offline_platform:
        yield "The repros were not run: the ledger answers for them."
    releases = {s.name: without_label(s.torch or "") for s in (upgrade.old, upgrade.new)}
    for side, recorded in (pair for pair in asked.stand_ins if releases[pair[0]] != pair[1]):
        yield f"{side} is not recorded, so the nearest release answers for it: {recorded}."
    if len(upgrade.breaks) > _MANY_BREAKS and not asked.has_other_checks:
        yield "Add --for PATH to see which touch your code, or --tests or --job to run it."


def _coverage(upgrade: UpgradeResults, asked: Question) -> Iterator[Item]:
    if not upgrade.tags:
        yield Item("No repro was run. To run the catalogue too, add the path 'bundled'")
        return
    platform = asked.offline_platform
    verb = f"are recorded for both on {platform}" if platform else "ran on both"
    spared = set(asked.from_ledger)
    line = f"{len(set(upgrade.compared) - spared)} of {len(upgrade.tags)} repros {verb}"
    forward = (result for result in upgrade.forward if result.repro not in spared)
    handed = sum(result.outcome not in ("skipped", "error") for result in forward)
    yield Item(f"{line}, {handed} also written on one and read on the other" if handed else line)
    if spared:
        yield Item(f"The ledger answers for {len(spared)} with no sign in your code")
    groups = list(upgrade.skipped.items())
    for reason, repros in groups[:_NAMES_SHOWN]:
        skipped = "recorded as skipped" if platform else f"skipped, {reason}"
        yield Item(f"{len(repros)} {skipped}: {first_few(repros, _NAMES_SHOWN)}")
    if more := [name for _, repros in groups[_NAMES_SHOWN:] for name in repros]:
        yield Item(f"{len(more)} skipped for other reasons: {first_few(more, _NAMES_SHOWN)}")
    own_build = ["your own build and packages"] if platform else []
    yield Item(f"Untested: {', '.join([*upgrade.untested, 'more than one host', *own_build])}")


def _background(upgrade: UpgradeResults, asked: Question) -> Iterator[Section]:
    old, new = upgrade.old, upgrade.new
    build = describe_builds(old, new, offline=bool(asked.offline_platform))
    yield Section("The build", list(map(Item, build)), "yellow")
    yield notes_section(upgrade.in_order)
    yield Section("Other packages that differ", list(_packages(upgrade)), is_minor=True)
    warnings = [
        Item(text, [f"in {first_few(places, _NAMES_SHOWN)}"])
        for text, places in upgrade.new_warnings.items()
    ]
    yield Section(f"Warnings only on {new.name}", warnings)
    memory = [
        Item(f"{name}: {before / 1e6:,.0f} MB on {old.name}, {after / 1e6:,.0f} MB on {new.name}")
        for name, (before, after) in upgrade.memory_changes.items()
    ]
    yield Section("Peak memory beyond torch's import", memory)
    unused = upgrade.unused_acceptances(asked.accept, asked.acceptable)
    entries = [Item(f"{entry.repro} ({entry.reason}): {why}") for entry, why in unused]
    yield Section("Accept entries that no longer apply", entries, "yellow")


def _packages(upgrade: UpgradeResults) -> Iterator[Item]:
    changes = upgrade.package_changes
    for name in sorted(changes, key=lambda name: bool(_CUDA_LIBRARY.fullmatch(name))):
        before, after = changes[name]
        yield Item(f"{name}: {before or 'absent'} -> {after or 'absent'}")


def _as_json(upgrade: UpgradeResults, asked: Question) -> dict[str, Any]:
    old, new = upgrade.old, upgrade.new
    return {
        "from": old.name,
        "to": new.name,
        "offline": bool(asked.offline_platform),
        "from_ledger": list(asked.from_ledger),
        **{group: [r.repro for r in results] for group, results in upgrade.groups.items()},
        "not_handed_over": upgrade.not_handed_over,
        "stand_ins": [{"side": side, "recorded": recorded} for side, recorded in asked.stand_ins],
        "conflicts": {side.name: side.conflict for side in (old, new) if side.conflict},
        "packages": upgrade.package_changes,
        "build": builds_as_json(old, new),
    }
