"""An upgrade that is answered from the ledger, with the nearest release for an unrecorded side."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.version import Version

from harness._base.errors import BrokenEnvironment, UsageError
from harness._base.schema import suggest
from harness._base.terminal import say
from harness._base.versions import answering_release, release_of
from harness._catalogue.repro import Repro
from harness._environments.interpreter import cpu_platform
from harness._environments.targets import Target
from harness._rules.from_ledger import offline_results
from harness._rules.policy import Pair, Policy
from harness._rules.result import Result
from harness._rules.state import ReproState
from harness._rules.upgrade import Side
from harness._store.records import RecordStore


class Offline(NamedTuple):
    platform: str
    sides: list[Side]
    results: list[Result]
    stand_ins: list[tuple[str, str]]  # A side, and the recorded environment that answers for it.


def answer_offline(
    repros: Sequence[Repro], targets: Sequence[Target], policy: Policy, store: RecordStore
) -> Offline:
    states = [ReproState(repro, store.records_for(repro)) for repro in repros]
    platform = _platform(states)
    # Each catalogue has its own ledger, and so its own stand-ins.
    one_of_each = {repro.file.root: repro for repro in repros}
    releases = {root: store.releases_of(repro, platform) for root, repro in one_of_each.items()}
    chosen = {root: [_recorded_as(t, known) for t in targets] for root, known in releases.items()}
    _refuse_unless_recorded(targets, list(chosen.values()), list(releases.values()))

    given, results = [target.name for target in targets], []
    for state in states:
        found = chosen[state.repro.file.root]
        old, new = (name or side for name, side in zip(found, given, strict=True))
        if old == new:
            raise UsageError(
                f"--offline: the record nearest to both {' and '.join(given)} is {old}, so the "
                "ledger cannot tell them apart; drop --offline to run them"
            )
        state = replace(state, policy=replace(policy, current=old, candidates=(new,)))
        names = dict(zip((old, new), given, strict=True))
        results += [_renamed(each, names) for each in offline_results(state, platform, [old, new])]

    sides = []
    stand_ins: dict[tuple[str, str], None] = {}
    for target, names_by_ledger in zip(targets, zip(*chosen.values(), strict=True), strict=True):
        recorded = [name for name in names_by_ledger if name]
        stand_ins |= {(target.name, name): None for name in recorded if name != target.name}
        torch = next((r.torch for r in results if r.environment == target.name and r.torch), None)
        facts = store.facts_of(repros, platform, recorded[0], torch)
        if target.interpreter:
            torch, facts = target.interpreter.torch, target.interpreter.facts
        elif recorded[0] != target.name:
            torch = target.environment.torch
        sides.append(Side(target.name, torch, facts=facts))
    return Offline(platform, sides, results, list(stand_ins))


def _platform(states: Sequence[ReproState]) -> str:
    """Return the platform whose records answer, which is ours if possible."""
    recorded = {name for state in states for name, _ in state.records.recorded_environments}
    platforms = sorted(name for name in recorded if name.endswith("-cpu"))
    return cpu_platform() if cpu_platform() in platforms or not platforms else platforms[0]


def _recorded_as(target: Target, known: Mapping[str, str]) -> str | None:
    """Return the environment of a ledger that answers for a side. It has the same minor release."""
    if target.name in known:
        return target.name
    if not known or not (release := _release_of(target)):
        return None
    alike = {name: torch for name, torch in known.items() if _minor(torch) == _minor(str(release))}
    nearest = answering_release(str(release), list(alike.values()))
    names = [name for name, torch in alike.items() if torch == nearest]
    return min(names, key=lambda name: name != str(release_of(known[name])), default=None)


def _release_of(target: Target) -> Version | None:
    if target.release or not target.environment.interpreter:
        return target.release
    found = target.prepare((), threading.Event(), say, temporary=False)
    if isinstance(found, BrokenEnvironment):
        raise UsageError(f"--offline: the ledger has no records of {target.name}, and {found}")
    return release_of(found.torch)


def _minor(torch: str) -> tuple[int, int]:
    return release_of(torch).major, release_of(torch).minor


def _refuse_unless_recorded(
    targets: Sequence[Target],
    chosen: Sequence[Sequence[str | None]],
    releases: Sequence[Mapping[str, str]],
) -> None:
    names = sorted({name for known in releases for name in known})
    for index, target in enumerate(targets):
        if not any(found[index] for found in chosen):
            raise UsageError(
                f"--offline: the ledger has no records of {target.name}, nor of its minor release; "
                "drop --offline to run it"
                + (f", or {suggest(target.name, names)}" if names else "")
            )


def _renamed(result: Result, names: Mapping[str, str]) -> Result:
    """Give a result the names that the user gave the two sides."""
    if result.handoff:
        pair = Pair(*(names[side] for side in result.handoff))
        return result.model_copy(update={"environment": pair.name, "handoff": pair})
    return result.model_copy(update={"environment": names[result.environment]})
