"""Every command gives one answer about an upgrade, on any ledger."""

import contextlib
import itertools
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.version import Version

from harness._base.options import Options
from harness._base.shard import Shard
from harness._catalogue.header import Header, Remedy, Symptom
from harness._environments.matrix import Environment
from harness._match.releases import RecordedReleases
from harness._pipeline.matrix import Matrix
from harness._pipeline.merge import Merger
from harness._report.grid import grids_of
from harness._repros.check import check_environments
from harness._repros.upgrade import SideInFull, UpgradeResults
from harness._rules.bisect_search import recalled_releases, sightings_of
from harness._rules.cells import effects_between
from harness._rules.from_ledger import offline_results
from harness._rules.judge import judge
from harness._rules.policy import Policy
from harness._rules.records import Build, Record
from harness._rules.result import Results
from harness._store.ledger import Ledger
from harness._store.part import Part, PartPlan
from harness._store.run_folder import RunFolder
from tests.made_up import measured_as_asked, plan_of, state_with, unmeasured
from tests.strategies import RELEASES
from tests.support import PLATFORM

GROUPS = ("breaks", "fixes", "refused", "remains")
HEADER = Header(
    title="t", symptom=(Symptom(exits=1),), remedy=(Remedy(summary="s", args=("--fix",)),)
)


@st.composite
def record_of(draw, release):
    outcome = draw(
        st.sampled_from(["reproduces", "passes"] * 2 + ["differs", "refused", "skipped"])
    )
    attempts = draw(st.integers(1, 12))
    fails = outcome in ("reproduces", "refused")
    return Record(
        outcome=outcome,
        build=Build(torch=release, python="3.11.0"),
        hits=draw(st.integers(1, attempts)) if outcome == "reproduces" else 0,
        attempts=attempts,
        remedies={"--fix": draw(st.sampled_from(["passes", "reproduces"]))} if fails else {},
        fingerprint="now",
    )


LEDGERS = st.fixed_dictionaries({release: record_of(release) for release in RELEASES})
PAIRS = st.permutations(RELEASES).map(lambda releases: releases[:2])


def policy(mode, old, new):
    return Policy(mode, old, (new,))


def run(ledger, mode, old, new):
    """Return the state after a run in which each release does what the ledger says of it."""

    def outcome(step):
        record = ledger[step.environment]
        return record.remedies["--fix"] if step.remedy else record.outcome

    state = state_with(HEADER, ledger, policy(mode, old, new))
    for name in (old, new):
        state = measured_as_asked(state.plus(unmeasured(state, name)), outcome)
    return state


def group_in_upgrade(results, old, new):
    """Return the list that has the repro, on which the JSON and the findings must agree."""
    sides = (SideInFull(name=name, torch=name) for name in (old, new))
    groups = UpgradeResults(*sides, results, tags={"a": ()}).groups
    groups["missing"] = groups["unanswered"]
    in_json = [name for name in (*GROUPS, "missing") if groups[name]]
    assert group_in_findings(results, old, "upgrade") == in_json
    return in_json


def group_in_findings(results, old, mode="run"):
    checked = check_environments(Results(current=old, results=tuple(results)), mode)
    effects = {f.effect for each in checked if each.environment != old for f in each.findings}
    return [name for name in (*GROUPS, "missing") if name in effects]


def offline(ledger, old, new):
    state = state_with(HEADER, ledger, policy("upgrade", old, new))
    return group_in_upgrade(offline_results(state, PLATFORM, [old, new]), old, new)


def on_the_page(state, saved, old, new):
    (grid,) = grids_of({"a": state}, saved, [], {})
    names = [column.name for column in grid.columns]
    effect = [*effects_between(grid.rows[0].cells, {})][names.index(old)][names.index(new)]
    return [] if effect in ("passes", "skipped") else [effect]


def merged_from_parts(state, old, new):
    """Return the results of merging one part for each environment."""
    environments = (Environment(torch=old), Environment(torch=new, candidate=True))
    matrix, repro = Matrix(current=old, environments=environments), state.repro
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, record in state.records.on(PLATFORM).items():
            Ledger(Path("ledger")).record(PLATFORM, name, {"a": record})
        options = Options(ledger=Path("ledger"))
        plan = PartPlan.of((), [repro], environments, options, matrix, Shard(1, 1))
        merger = Merger(plan_of([repro], options, matrix), plan, RunFolder.create)
        merger.add(Part(Path(), plan, [("a", each)], True) for each in state.measurements.values())
        return merger.finish().results.results


@settings(max_examples=200)
@given(LEDGERS, PAIRS, st.sets(st.sampled_from(RELEASES), max_size=1))
def test_the_page_says_what_an_offline_upgrade_says(ledger, pair, edited):
    ledger |= {name: ledger[name].model_copy(update={"fingerprint": "older"}) for name in edited}
    assert on_the_page(state_with(HEADER, ledger), [], *pair) == offline(ledger, *pair)


@settings(max_examples=150)
@given(LEDGERS, PAIRS)
def test_an_upgrade_a_run_a_merge_and_their_page_agree(ledger, pair):
    old, new = pair
    upgrade = group_in_upgrade(list(judge(run(ledger, "upgrade", old, new)).values()), old, new)
    state = run(ledger, "run", old, new)
    results = judge(state)
    saved = [(results[name], each) for name, each in state.measurements.items()]
    assert group_in_findings(results.values(), old) == upgrade
    assert group_in_findings(merged_from_parts(state, old, new), old) == upgrade
    assert on_the_page(state_with(HEADER, ledger), saved, old, new) == upgrade
    # A run makes the attempts that a thin record lacks. That is all that it can add.
    recorded = offline(ledger, old, new)
    assert recorded == upgrade or (recorded, upgrade) == (["missing"], ["fixes"])


@given(LEDGERS, PAIRS)
def test_a_night_whose_torch_moved_is_news_exactly_when_the_upgrade_is(ledger, pair):
    old, new = pair
    state = state_with(HEADER, {**ledger, "latest": ledger[old]}, Policy("nightly"))
    tonight = ledger[new]
    state = measured_as_asked(
        state.plus(unmeasured(state, "latest", new)),
        lambda step: tonight.remedies["--fix"] if step.remedy else tonight.outcome,
    )
    effect = judge(run(ledger, "upgrade", old, new))[new].effect
    news = {"breaks": "worse", "fixes": "better", "missing": "missing"}
    assert judge(state)["latest"].change == news.get(effect, "same")


@given(LEDGERS)
def test_bisect_and_match_trust_a_pass_exactly_when_an_upgrade_calls_it_a_fix(ledger):
    state = state_with(HEADER, ledger, Policy("bisect"))
    recorded = recalled_releases(state, PLATFORM, list(map(Version, RELEASES)))
    ends = {(e.reproduces, e.passes) for e in sightings_of(recorded, state).confirmed_edges}
    for failing, passing in itertools.permutations(range(len(RELEASES)), 2):
        old, new = RELEASES[failing], RELEASES[passing]
        if (ledger[old].outcome, ledger[new].outcome) == ("reproduces", "passes"):
            is_fix = offline(ledger, old, new) == ["fixes"]
            if abs(failing - passing) == 1:
                assert ((failing, passing) in ends) == is_fix
            if failing < passing:
                assert (RecordedReleases.of(state).reproduces_on(new) is False) == is_fix
