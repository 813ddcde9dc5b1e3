"""Checkpoints across releases, in every command that compares two environments."""

import shutil
import sys

import pytest

from tests.cli.support import upgrade
from tests.scale_support import FRESH, install_extra, read
from tests.support import venv_beside

CODE = """\
import sys
from importlib.metadata import version
if "read" not in sys.argv:
    open("file", "w").write(version("extra"))
if "write" not in sys.argv and "--around" not in sys.argv:
    assert (open("file").read(), version("extra")) != ("1", "2"), "wrong result"
"""
KEYS = """
handoff = {write = ["write"], read = ["read"]}
remedy = {summary = "Convert the file", args = ["--around"]}
"""
FORWARD = ("resume", "old-to-new")


@pytest.fixture
def team(project, torch_python):
    """A candidate that passes on its own files, and misreads those of `current`."""
    for version, side in enumerate(("old", "new"), 1):
        install_extra(venv_beside(torch_python, project.folder / side), version)
    (project.folder / "matrix.yaml").write_text(
        "current: old\nenvironments:\n- {name: old, interpreter: old/bin/python}\n"
        "- {name: new, interpreter: new/bin/python, candidate: true}\n"
    )
    project.add("resume", FRESH + KEYS, CODE, dependencies='dependencies = ["extra"]')
    return project


def test_a_run_finds_the_break_and_records_it_for_offline_show_and_the_next_run(team):
    ran = team.run("--group=default", "--record")
    assert (ran.status, ran[FORWARD]["change"]) == (1, "worse"), ran.output
    assert ran["resume", "new"]["outcome"] == ran["resume", "new-to-old"]["outcome"] == "passes"
    answer = ran.output.partition("Breaks on new (1)")[2]
    assert "Worse: breaks 1" in answer and "(written on old, read on new)" in answer
    assert "remedy (passes): Convert the file\n" in answer

    offline, summary = upgrade(team, "old", "new", "--offline")
    assert (offline.status, summary["breaks"], summary["not_handed_over"]) == (1, ["resume"], [])
    assert "reproduces  old-to-new\n  passes      new-to-old" in team.call("show", "resume").output

    shutil.rmtree(team.ledger.folder / "handoffs")
    offline, summary = upgrade(team, "old", "new", "--offline")
    assert (summary["breaks"], summary["not_handed_over"]) == ([], ["resume"])
    assert (offline.status, "the ledger has no checkpoints" in offline.output) == (3, True)


def test_the_later_step_of_a_run_hands_over_whichever_side_it_has(team):
    assert team.run("--env=new", "--step-of=run").status == 0
    ran = team.run("--env=old", "--step-of=run")
    assert (ran.status, ran[FORWARD]["change"]) == (1, "worse"), ran.output


def test_merged_nights_tell_the_break_once(team):
    statuses = []
    for night in ("first", "second"):
        for side in ("old", "new"):
            team.call("nightly", f"--env={side}", "--shard=1/1", f"--json={night}-{side}.json")
        ran = read(team, "merge", f"{night}-old.json", f"{night}-new.json", "--record")
        assert ran[FORWARD]["outcome"] == "reproduces", ran.output
        statuses.append(ran.status)
    assert statuses == [1, 0]


def test_pytest_fails_the_item_of_the_side_that_reads(team):
    sides = ("--repro-env=old", "--repro-env=new")
    ran = team.call("repros", *sides, command=[sys.executable, "-m", "pytest"])
    assert (
        "1 failed, 1 passed" in ran.output and "FAILED repros/resume.py::resume[new]" in ran.output
    )
