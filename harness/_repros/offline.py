"""An upgrade that is answered from the ledger, by the release that each side has now."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.version import Version

from harness._base.errors import UsageError
from harness._base.schema import suggest
from harness._base.versions import release_of
from harness._catalogue.repro import Repro
from harness._environments.interpreter import cpu_platform
from harness._environments.targets import Target
from harness._repros.upgrade import SideInFull
from harness._rules.from_ledger import answering_name, offline_results
from harness._rules.outcome import OBSERVED
from harness._rules.policy import Pair, Policy
from harness._rules.result import Result
from harness._rules.state import ReproState
from harness._store.records import RecordStore


class Offline(NamedTuple):
    platform: str
    sides: list[SideInFull]
    results: list[Result]
    stand_ins: list[tuple[str, str]]  # A side, and the recorded environment that answers for it.
    unsure: list[str]  # Why a side's records may be of another torch than it has now.


def answer_offline(
    repros: Sequence[Repro], targets: Sequence[Target], policy: Policy, store: RecordStore
) -> Offline:
    states = [ReproState(repro, store.records_for(repro)) for repro in repros]
    platform = _platform(states)
    one_of_each = {repro.file.root: repro for repro in repros}  # Each catalogue has its ledger.
    ledgers = [store.releases_of(repro, platform) for repro in one_of_each.values()]
    releases = [_release_of(target) for target in targets]
    recorded = [_recorded_as(*side, ledgers) for side in zip(targets, releases, strict=True)]
    given, results = [target.name for target in targets], []
    if recorded[0][0] == recorded[1][0]:
        raise UsageError(
            f"--offline: the record nearest to both {' and '.join(given)} is {recorded[0][0]}, so "
            "the ledger cannot tell them apart; drop --offline to run them"
        )
    for state in states:
        # By each record's own build, since an environment may have been recorded again in part.
        own = {name: record.build.torch for name, record in state.records.on(platform).items()}
        old, new = (answering_name(*side, own) for side in zip(given, releases, strict=True))
        # No ledger has a name with a question mark, so such a side is "not recorded".
        old, new = old or f"{given[0]}?", new if new and new != old else f"{given[1]}?"
        state = replace(state, policy=replace(policy, current=old, candidates=(new,)))
        names = dict(zip((old, new), given, strict=True))
        results += [_renamed(each, names) for each in offline_results(state, platform, [old, new])]
    results.sort(key=lambda result: result.environment != given[0])

    sides, unsure = [], []
    for target, release, (name, torch) in zip(targets, releases, recorded, strict=True):
        facts = store.facts_of(repros, platform, name, torch)
        if target.interpreter:
            torch, facts = target.interpreter.torch, target.interpreter.facts
        elif release is None:
            unsure.append(f"{name} was torch {torch} when it was recorded, and cannot be asked now")
        elif release != release_of(torch):
            torch = str(release)
        sides.append(SideInFull(name=target.name, torch=torch, facts=facts))
    stand_ins = [(side, name) for side, (name, _) in zip(given, recorded, strict=True)]
    return Offline(platform, sides, results, [(s, n) for s, n in stand_ins if s != n], unsure)


def sure_results(
    repros: Sequence[Repro], targets: Sequence[Target], policy: Policy, store: RecordStore
) -> list[Result]:
    """Return the results of the repros that the ledger has seen run on these very releases."""
    try:
        results = answer_offline(repros, targets, policy, store).results if repros else []
    except UsageError:  # The ledger lacks a side.
        return []
    releases = {target.name: target.release for target in targets}
    unsure = {repro.name for repro in repros if repro.header.handoff}
    unsure -= {result.repro for result in results if result.handoff}
    for result in results:
        is_of_its_side = result.torch and release_of(result.torch) == releases[result.reader]
        if result.outcome not in OBSERVED or not is_of_its_side:
            unsure.add(result.repro)
    return [result for result in results if result.repro not in unsure]


def _platform(states: Sequence[ReproState]) -> str:
    """Return the platform whose records answer, which is ours if possible."""
    recorded = {name for state in states for name, _ in state.records.recorded_environments}
    platforms = sorted(name for name in recorded if name.endswith("-cpu"))
    return cpu_platform() if cpu_platform() in platforms or not platforms else platforms[0]


def _release_of(target: Target) -> Version | None:
    """Return the release that a side has now, if that can be known without installing it."""
    if target.environment.interpreter:
        target.prepare()
    return target.release


def _recorded_as(
    target: Target, release: Version | None, ledgers: Sequence[Mapping[str, str]]
) -> tuple[str, str]:
    """Return the name and the torch of a side's records, and refuse a side that has none."""
    known = {name: torch for ledger in ledgers for name, torch in ledger.items()}
    if name := answering_name(target.name, release, known):
        return name, known[name]
    cure = f", or {suggest(target.name, sorted(known))}" if known.keys() - {target.name} else ""
    what = f"torch {release}, nor of its minor release" if release else target.name
    raise UsageError(
        f"--offline: the ledger has no records of {what}; drop --offline to run it{cure}"
    )


def _renamed(result: Result, names: Mapping[str, str]) -> Result:
    """Give a result the names that the user gave the two sides."""
    if result.handoff:
        pair = Pair(*(names[side] for side in result.handoff))
        return result.model_copy(update={"environment": pair.name, "handoff": pair})
    return result.model_copy(update={"environment": names[result.environment]})
