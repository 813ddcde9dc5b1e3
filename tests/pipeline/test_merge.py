"""Merging the parts of a run or of a night, with made-up measurements."""

import contextlib
import itertools
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness._base.options import Options
from harness._base.shard import Shard
from harness._catalogue.repro import ReproFile
from harness._environments.matrix import Environment
from harness._pipeline.matrix import Matrix
from harness._pipeline.merge import Merger
from harness._rules.attempts import Attempts
from harness._rules.measurement import Measurement
from harness._rules.records import Build
from harness._store.part import Part, PartPlan
from harness._store.run_folder import RunFolder
from tests.made_up import attempt_with, plan_of
from tests.support import PLATFORM, WRONG_RESULT, Project

RELEASES = ("2.1.0", "2.2.0", "2.3.0")


def trial(outcome, warm=1, fresh=0, fresh_outcome=None, signal=None):
    made = Attempts()
    for is_fresh in [False] * warm + [True] * fresh:
        seen = fresh_outcome if is_fresh and fresh_outcome else outcome
        made = made.plus(attempt_with(seen, fresh=is_fresh, signal=signal))
    return made


def merged(project, *cells, nightly=False, is_whole=True):
    """Merge one part for each cell, which is (environment, torch, attempts of the repro `a`)."""
    repro = ReproFile(project.catalogue / "a.py", project.catalogue).read()
    options = Options(nightly=nightly)
    environments = dict.fromkeys(Environment(name=name, torch="latest") for name, _, _ in cells)
    plan = PartPlan.of((), [repro], list(environments), options, Matrix(), Shard(1, 1))
    facts = {"fingerprint": repro.fingerprint, "platform": PLATFORM}
    measurements = [
        Measurement(environment=name, build=Build(torch=torch, python="3.11.0"), trial=t, **facts)
        for name, torch, t in cells
    ]
    with contextlib.chdir(project.folder):
        merger = Merger(plan_of([repro], options, Matrix()), plan, RunFolder.create)
        merger.add(Part(project.folder, plan, [("a", here)], is_whole) for here in measurements)
        finished = merger.finish()
        finished.record()
    return finished.results.results


def night(project, torch, tonight):
    (result,) = merged(project, ("next", torch, tonight), nightly=True)
    return result.verdict, result.change


@pytest.fixture
def one(project):
    project.add("a", WRONG_RESULT, "pass")
    return project


@settings(max_examples=60)
@given(
    st.tuples(
        *[st.tuples(st.sampled_from(["passes", "reproduces"]), st.sampled_from([0, 1, 5]))] * 3
    )
)
def test_merging_never_reports_or_records_a_flip_that_was_not_confirmed(row):
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder))
        project.add("a", WRONG_RESULT, "pass")
        cells = [(v, v, trial(o, fresh=n)) for v, (o, n) in zip(RELEASES, row, strict=True)]
        told = [result for result in merged(project, *cells) if result.change != "missing"]
        recorded = project.ledger.read().get(PLATFORM, {})
    assert list(recorded) == [result.environment for result in told]
    for before, after in itertools.pairwise(told):
        if before.outcome != after.outcome:
            assert before.fresh_attempts >= 1
            assert after.fresh_attempts >= (5 if after.outcome == "passes" else 1)
    if all(fresh == 5 for _, fresh in row) or len({outcome for outcome, _ in row}) == 1:
        assert len(told) == len(RELEASES)


def test_a_rank_that_the_scheduler_killed_is_no_answer(one):
    cell = ("2.1.0", "2.1.0", trial("reproduces", signal="SIGTERM"))
    assert merged(one, cell, is_whole=False)[0].change == "missing"
    assert merged(one, cell)[0].outcome == "reproduces"


def test_a_night_uses_the_catalogues_ledger_and_leaves_it_alone(one):
    one.seen("a", "next", "passes", Build(torch="2.1.0", python="3.10.0"))
    before = one.ledger.read()
    assert night(one, "2.2.0", trial("reproduces", fresh=1)) == ("regressed", "worse")
    assert night(one, "2.2.0", trial("reproduces")) == ("regressed", "same")
    assert one.ledger.read() == before


def test_a_flaky_failure_is_worse_on_its_first_night_only(one):
    night(one, "2.1.0", trial("passes"))
    only_fresh = trial("passes", fresh=1, fresh_outcome="reproduces")
    assert night(one, "2.2.0", only_fresh) == ("flaky", "worse")
    assert night(one, "2.2.0", only_fresh) == ("flaky", "same")
    assert night(one, "2.2.0", trial("passes", fresh=7)) == ("flaky", "same")


def test_an_edited_repro_is_missing_once_and_a_skip_or_error_every_night(one):
    night(one, "2.1.0", trial("passes"))
    one.add("a", WRONG_RESULT, "edited = True")
    assert night(one, "2.1.0", trial("passes"))[1] == "missing"
    assert night(one, "2.1.0", trial("passes"))[1] == "same"
    for outcome in ("skipped", "skipped", "error", "error"):
        assert night(one, "2.2.0", trial(outcome))[1] == "missing"
    assert night(one, "2.3.0", trial("reproduces", fresh=1)) == ("regressed", "worse")
