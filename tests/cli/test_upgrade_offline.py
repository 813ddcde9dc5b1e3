"""`repro upgrade --offline`, which answers from the ledger."""

import pytest

from harness._rules.records import Build
from tests.cli.support import upgrade
from tests.support import WRONG_RESULT


@pytest.fixture
def recorded(project):
    """A ledger of 2.1.0 to 2.3.0. The second breaks one repro and fixes another."""
    for name, outcomes in {
        "breaks": ("passes", "reproduces", "passes"),
        "fixed": ("reproduces", "passes", "passes"),
        "gpu": ("skipped",) * 3,
    }.items():
        project.add(name, f"tags = ['{name}']\n{WRONG_RESULT}", "raise SystemExit('never run')")
        for release, outcome in zip(("2.1.0", "2.2.0", "2.3.0"), outcomes, strict=True):
            project.seen(name, release, outcome, attempts=5 if outcome == "passes" else 1)
    return project


def test_offline_answers_from_the_ledger_and_says_so(recorded):
    ran, summary = upgrade(recorded, "2.1", "2.2", "--offline")
    assert (ran.status, summary["breaks"], summary["fixes"]) == (1, ["breaks"], ["fixed"])
    assert "Nothing was run" in ran.output and "fixed in 2.3.0" in ran.output
    assert not (recorded.folder / ".repro").exists()


@pytest.mark.parametrize(("tag", "status"), [("fixed", 0), ("gpu", 3), ("nccl", 3)])
def test_require_turns_a_skip_into_a_missing_answer(recorded, tag, status):
    assert upgrade(recorded, "2.2", "2.3", "--offline", f"--require={tag}")[0].status == status


def test_too_few_attempts_or_stale_records_do_not_show_a_fix(recorded):
    for name in ("race", "edited", "half"):
        recorded.add(name, WRONG_RESULT)
        recorded.seen(name, "2.3.0", "passes", attempts=5)
    recorded.seen("race", "2.2.0", "reproduces", attempts=10)
    recorded.seen("edited", "2.2.0", "reproduces")
    recorded.add("edited", WRONG_RESULT, "changed = True")
    ran, summary = upgrade(recorded, "2.2", "2.3", "--offline")
    assert (ran.status, summary["fixes"]) == (3, ["breaks"])
    assert sorted(summary["unanswered"]) == ["edited", "half", "race"]


def test_too_few_attempts_do_not_show_that_a_downgrade_fixes_a_race(recorded):
    recorded.add("race", WRONG_RESULT)
    recorded.seen("race", "2.2.0", "passes", attempts=5)
    recorded.seen("race", "2.3.0", "reproduces", attempts=10)
    _, summary = upgrade(recorded, "2.3", "2.2", "--offline")
    assert (summary["fixes"], summary["unanswered"]) == ([], ["race"])


def test_each_catalogue_answers_from_its_own_ledger(project):
    project.add("ours", WRONG_RESULT)
    project.seen("ours", "2.6.0", "passes", Build(torch="2.6.0+cpu", python="3.11.0"))
    project.seen("ours", "2.16.0", "reproduces")
    ran, summary = upgrade(project, "2.6.0", "2.16.0", "repros", "bundled", "--offline")
    assert {"ours", "ddp/debug_detail_segfault"} <= set(summary["breaks"]), ran.output
    assert "gloo/gather_strided" in summary["fixes"]
