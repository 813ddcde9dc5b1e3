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
    assert "The repros were not run" in ran.output and "fixed in 2.3.0" in ran.output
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


@pytest.mark.parametrize("old", ["2.1.2", "2.1.0a0+5228986c39.nv25.05", "2.1.1.post303"])
def test_the_nearest_release_answers_and_is_named(recorded, old):
    ran, summary = upgrade(recorded, old, "2.2", "--offline", "-k", "breaks or gpu")
    assert (ran.status, summary["breaks"], summary["fixes"]) == (1, ["breaks"], [])
    assert summary["stand_ins"] == [{"side": summary["from"], "recorded": "2.1.0"}]
    assert "the nearest release answers for it: 2.1.0" in ran.output


def test_two_sides_with_one_nearest_record_get_no_clean_bill(recorded):
    ran, summary = upgrade(recorded, "2.2.0", "2.2.1", "--offline")
    assert (ran.status, summary) == (2, None) and "cannot tell them apart" in ran.output


def test_an_interpreter_of_the_matrix_is_answered_by_its_release(project, torch_python):
    matrix = f"environments: [{{name: prod, interpreter: {torch_python}}}]"
    (project.folder / "matrix.yaml").write_text(matrix)
    ran, summary = upgrade(project, "prod", "2.0.1", "--offline")
    assert [each["side"] for each in summary["stand_ins"]] == ["prod"], ran.output
    assert summary["breaks"]


def test_what_the_old_side_cannot_run_and_a_fault_of_the_machine_do_not_remain(recorded):
    recorded.add("newer", WRONG_RESULT)
    recorded.add("machine", f"kind = 'environment'\n{WRONG_RESULT}")
    for name, before in (("newer", "skipped"), ("machine", "reproduces")):
        recorded.seen(name, "2.1.0", before)
        recorded.seen(name, "2.2.0", "reproduces")
    ran, summary = upgrade(recorded, "2.1", "2.2", "--offline")
    assert (summary["remains"], summary["not_compared"]) == ([], ["newer"])
    assert "(fails on 2.2.0, and cannot run before the upgrade)" in ran.output


def test_a_large_upgrade_fits_a_page_with_its_verdict_and_worst_break_first(project):
    ran, summary = upgrade(project, "2.6.0", "2.16.0", "--offline", "--markdown=upgrade.md")
    markdown = (project.folder / "upgrade.md").read_text()
    for text in (ran.output, markdown.replace("\\", "")):
        assert len(text.splitlines()) <= 80
        assert text.lstrip("# ").startswith(f"Worse: breaks {len(summary['breaks'])},")
        assert "handoff/resume_dcp" in text.partition("Breaks (")[2][:400]
    assert "Remains" not in ran.output + markdown
    everything = project.call("upgrade", "2.6.0", "2.16.0", "--offline", "-v").output
    lists = ("breaks", "fixes", "refused", "remains", "not_compared")
    assert all(f"  {name}: " in everything for each in lists for name in summary[each])


def test_with_no_path_both_catalogues_answer_and_the_teams_repro_wins_a_name(project):
    for name, outcome in (("ours", "reproduces"), ("jit/script_removed", "passes")):
        project.add(name, WRONG_RESULT)
        project.seen(name, "2.13.0", "passes")
        project.seen(name, "2.16.0", outcome)
    _, summary = upgrade(project, "2.13.0", "2.16.0", "--offline", paths=[])
    assert {"ours", "autograd/clamp_bound_gradient"} <= set(summary["breaks"])
    assert "jit/script_removed" not in summary["breaks"]


def test_what_passed_on_a_release_between_the_two_is_a_break(recorded):
    recorded.add("newer", WRONG_RESULT)
    for release, outcome in (("2.1.0", "skipped"), ("2.2.0", "passes"), ("2.3.0", "reproduces")):
        recorded.seen("newer", release, outcome)
    ran, summary = upgrade(recorded, "2.1", "2.3", "--offline", "-k", "newer")
    assert (ran.status, summary["breaks"], summary["not_compared"]) == (1, ["newer"], [])
    assert "passed on 2.2.0" in ran.output
