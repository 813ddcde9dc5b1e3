"""`repro check`, with real runs."""

import importlib.util
import shutil

import pytest

from tests.support import PLAIN, WRONG_RESULT

FIX = 'remedy = {summary = "Fix it", args = ["--fix"]}'


def test_it_names_every_problem_and_the_repros_that_it_did_not_compare(
    project, torch_python, tmp_path
):
    counter = f"""
        with open({str(tmp_path / "count")!r}, "a") as file:
            is_first = not file.tell()
            file.write("x")
        assert is_first, "wrong result"
    """
    project.add("area/race", f"ranks = 1\n{WRONG_RESULT}\n{FIX}", PLAIN, counter)
    for name, words in [("twin", "another wrong result"), ("unlike", "off by one")]:
        symptom = f'symptom = {{raises = "AssertionError", match = "{words}"}}'
        project.add(f"area/{name}", symptom, f"assert False, '{words}'")
    project.add("area/absent", f"needs.programs = ['absent']\n{WRONG_RESULT}")
    ran = project.call("check", "race", f"--python={torch_python}")
    assert ran.status == 1, ran.output
    for expected in (
        "problem  reproduces in 3 of 4 fresh attempts, so a run can miss it",
        "set attempts = 4",
        "problem  remedy passes in 0 of 2 attempts: Fix it",
        "problem  the symptom also holds for the failure of area/twin",
        "1 cannot run here: area/absent",
        "1 not run, since by their header and code they fail in another way",
    ):
        assert expected in ran.output
    assert ran.output.endswith(f"then:\n  repro check race --python {torch_python}\n")


def test_a_race_with_enough_attempts_is_good_and_the_all_option_runs_every_repro(
    project, torch_python, tmp_path
):
    code = f"""
        with open({str(tmp_path / "count")!r}, "a") as file:
            is_first = not file.tell()
            file.write("x")
        assert is_first or "--fix" in sys.argv, "wrong result"
    """
    project.add("area/race", f"ranks = 1\nattempts = 2\n{WRONG_RESULT}\n{FIX}", PLAIN, code)
    project.add("area/unlike", "symptom = {exits = 3}", PLAIN, "sys.exit(3)")
    ran = project.call("check", "race", "--all", f"--python={torch_python}")
    assert ran.status == 0, ran.output
    assert "reproduces in 4 of 5 fresh attempts" in ran.output
    assert "does not hold for the failures of 1 other repro" in ran.output
    assert ran.output.endswith(f"repro run repros/area/race.py --record --python {torch_python}\n")


def test_if_the_repro_passes_it_suggests_a_torch_where_it_has_failed(project, torch_python):
    project.add("area/one", WRONG_RESULT, PLAIN)
    project.seen("area/one", "2.3.1", "reproduces")
    ran = project.call("check", "one", f"--python={torch_python}")
    assert ran.status == 1 and "it passes here" in ran.output
    assert ran.output.endswith("repro check one --torch 2.3.1\n")


def test_the_ledger_option_replaces_the_catalogues_ledger(project, torch_python):
    project.add("area/one", WRONG_RESULT, PLAIN)
    project.seen("area/one", "2.3.1", "reproduces")
    shutil.move(project.ledger.folder, project.folder / "other")
    project.seen("area/one", "2.4.1", "reproduces")
    ran = project.call("check", "one", f"--python={torch_python}", "--ledger=other")
    assert ran.status == 1, ran.output
    assert ran.output.endswith("repro check one --torch 2.3.1 --ledger other\n")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--torch=2.6", "--torch=2.7"], "give one of --python, --torch and --env"),
        (["--python=absent"], "--python absent: no such interpreter"),
        (["--python=false"], "cannot run torch"),
    ],
)
def test_it_needs_one_environment(project, options, expected):
    project.add("area/one", WRONG_RESULT)
    ran = project.call("check", "one", *options)
    assert (ran.status, expected in ran.output, len(ran.output.splitlines())) == (2, True, 1)


@pytest.mark.skipif(bool(importlib.util.find_spec("torch")), reason="this interpreter has torch")
def test_with_no_torch_here_it_says_how_to_choose_one(project):
    project.add("area/one", WRONG_RESULT)
    ran = project.call("check", "one")
    assert ran.status == 2
    assert "no environment was given" in ran.output and "--python or --torch" in ran.output
