"""`repro run` in one environment, from the command line to the ledger."""

import shutil
from pathlib import Path

import pytest

from harness._rules.records import Build
from tests.cli.support import counting
from tests.support import PLATFORM, WRONG_RESULT, Project

ONE_RANK = WRONG_RESULT + "\nranks = 1"
REMEDY = '\nremedy = {summary = "Fix it", args = ["--fix"]}'
OLD = Build(torch="1.0.0", python="3.8.0")


def run_in_prod(project, python, settings=""):
    """Run and record the catalogue in an environment named `prod`."""
    (project.folder / "matrix.yaml").write_text(
        f"environments: [{{name: prod, interpreter: {python}}}]\n{settings}"
    )
    return project.run("--env=prod", "--record")


def records_of_prod(project):
    return project.ledger.read()[PLATFORM]["prod"]


@pytest.fixture(scope="module")
def changed(tmp_path_factory, torch_python):
    """A recorded run of four repros that have changed since their last record."""
    project = Project(tmp_path_factory.mktemp("changed"))
    fails = "import sys\nassert '--fix' in sys.argv, 'wrong result'"
    for name in ("regressed", "accepted"):
        project.add(name, ONE_RANK + REMEDY, fails)
        project.seen(name, "prod", "passes", OLD)
    project.add("fixed", ONE_RANK, "pass")
    project.seen("fixed", "prod", "reproduces", OLD, hits=1, attempts=2)
    project.add("edited", ONE_RANK, "pass")
    project.seen("edited", "prod", "passes", OLD, fingerprint="older")
    accept = "accept: [{repro: accepted, torch: '>=2', reason: we never do that}]"
    return project, run_in_prod(project, torch_python, accept)


def test_a_regression_is_worse_and_comes_with_its_log(changed):
    _, ran = changed
    assert ran.answer("regressed") == ("reproduces", "regressed", "worse")
    assert "rank 0 raised AssertionError: wrong" in ran["regressed"]["reason"]
    (rank,) = ran["regressed"]["ranks"]
    assert (rank["rank"], rank["end"]) == (0, "raised")
    assert "AssertionError: wrong result" in Path(rank["log"]).read_text()


def test_the_remedy_of_a_regression_is_tried_and_recorded(changed):
    project, ran = changed
    remedy = ran["regressed"]["remedies"][0]
    assert (remedy["summary"], remedy["outcome"]) == ("Fix it", "passes")
    record = records_of_prod(project)["regressed"]
    assert (record.outcome, record.remedies) == ("reproduces", {"--fix": "passes"})


def test_an_accepted_regression_is_not_worse(changed):
    _, ran = changed
    assert ran.answer("accepted") == ("reproduces", "regressed", "same")
    assert "AssertionError" in ran["accepted"]["reason"]
    assert "accepted: we never do that" in ran.output


def test_a_fix_takes_enough_attempts_for_the_recorded_hit_rate(changed):
    _, ran = changed
    assert ran.answer("fixed") == ("passes", "fixed", "better")
    assert "every rank ran" in ran["fixed"]["reason"]
    assert ran["fixed"]["attempts"] == 7  # 0.5 ** 7 is the first below 1%.


def test_an_edited_repro_is_not_compared_with_its_old_record(changed):
    _, ran = changed
    assert ran.answer("edited") == ("passes", "unproven", "missing")
    assert "every rank ran" in ran["edited"]["reason"]


def test_worse_decides_the_status_and_report_repeats_the_summary(changed):
    project, ran = changed
    assert ran.status == 1
    assert "): 4 ran, 0 skipped\n" in ran.output
    assert project.call("report").output.strip() in ran.output


def test_running_some_again_finds_no_change_and_leaves_the_ledger(changed, project):
    shutil.copytree(changed[0].folder, project.folder, dirs_exist_ok=True)
    path = project.ledger.folder / PLATFORM / "prod.json"
    before = path.read_bytes()
    ran = project.run("--env=prod", "--record", "-k", "regressed or fixed or edited")
    assert (ran.status, [result["change"] for result in ran.results]) == (0, ["same"] * 3)
    assert ran["fixed"]["verdict"] == "fixed"
    assert path.read_bytes() == before


def test_failures_that_happen_in_only_some_attempts(project, torch_python):
    def add(name, code, keys=""):
        project.add(name, ONE_RANK + keys, counting(project.folder / name), code)

    add("lucky", "assert count < 3, 'wrong result'")
    project.seen("lucky", "1.0.0", "reproduces")
    add("race", "assert count % 2, 'wrong result'", keys="\nattempts = 4")
    add("blip", "1 / count")
    ran = run_in_prod(project, torch_python)

    for name in ("lucky", "race"):
        assert ran.answer(name) == ("reproduces", "reproduces", "new")
        assert "AssertionError" in ran[name]["reason"]
    assert (ran["race"]["hits"], ran["race"]["attempts"]) == (2, 4)
    assert ran.answer("blip") == ("passes", "unproven", "new")
    assert "every rank ran" in ran["blip"]["reason"]
    assert "ZeroDivisionError" in ran["blip"]["notes"][0]


def test_a_change_on_warm_ranks_stands_only_if_fresh_ranks_repeat_it(project, torch_python):
    project.add("removed_api", ONE_RANK, "import torch\ntorch.symeig_that_is_gone()")
    project.seen("removed_api", "1.0.0", "reproduces")
    fails_if_warm = "import sys, torch\nassert 'torch._dynamo' not in sys.modules, 'wrong result'"
    project.add("warm_only", ONE_RANK, fails_if_warm)
    project.seen("warm_only", "prod", "passes", OLD)
    ran = run_in_prod(project, torch_python)

    assert ran.answer("removed_api") == ("differs", "changed", "new")
    assert "AttributeError" in ran["removed_api"]["reason"]
    assert ran.answer("warm_only") == ("reproduces", "flaky", "same")
    assert "AssertionError" in ran["warm_only"]["reason"]
    assert records_of_prod(project)["warm_only"].build == OLD
    assert "): 2 ran, 0 skipped\n" in ran.output


def test_a_repro_whose_needs_are_not_met_is_skipped_and_keeps_its_record(project, torch_python):
    project.add("no_gpu", "needs = {gpus = 99}", "pass")
    project.seen("no_gpu", "prod", "passes", OLD)
    project.add("no_module", 'needs = {modules = ["json", "absent"]}', "pass")
    project.add("no_program", 'needs = {programs = ["absent"]}', "pass")
    project.add("too_old", "", "pass", dependencies='dependencies = ["torch>=99"]')
    ran = run_in_prod(project, torch_python)

    for name, change, reason in [
        ("no_gpu", "missing", "needs 99 GPUs"),
        ("no_module", "new", "needs the module absent"),
        ("no_program", "new", "needs the program absent"),
        ("too_old", "new", "needs torch>=99"),
    ]:
        assert ran.answer(name) == ("skipped", "skipped", change)
        assert reason in ran[name]["reason"]
    assert "): 0 ran, 4 skipped (" in ran.output
    assert records_of_prod(project)["no_gpu"].build == OLD


def test_a_repro_that_skips_itself_or_is_invalid_says_why(project, torch_python):
    project.add("gives_up", "", "import sys\nprint('no \\x1b[31mfork[/b]')\nsys.exit(77)")
    project.add("invalid", "rnaks = 2", "pass")
    project.add("runs", ONE_RANK, "pass")
    ran = run_in_prod(project, torch_python)

    assert ran.answer("gives_up") == ("skipped", "skipped", "new")
    assert "fork[/b]" in ran["gives_up"]["reason"]
    assert "\x1b" not in ran.output and "no \\x1b[31mfork[/b]" in ran.output
    assert ran.answer("invalid") == ("error", "error", "missing")
    assert "invalid.py: rnaks: unknown key; did you mean" in ran["invalid"]["reason"]
    assert "invalid" not in records_of_prod(project)
    assert "): 1 ran, 1 skipped (" in ran.output
    assert project.call("report").output.strip() in ran.output
