"""`--shard` and `repro merge`, with real runs."""

import json
import os
import shutil
import signal
import sys

import pytest

from tests.scale_support import FRESH, answers, read, two_environments
from tests.support import PLATFORM, Project, eventually

ALL = ("flips_back", "flips_to_failing", "steady")


@pytest.fixture(scope="module")
def made(tmp_path_factory, torch_python):
    """One plain run, and the same work as three separate shards, all with an empty ledger."""
    project = Project(tmp_path_factory.mktemp("parts"))
    two_environments(project, torch_python)
    plain = project.run("--group=default")
    for name, environment, shard in (("a", "old", "1/1"), ("b", "new", "1/2"), ("c", "new", "2/2")):
        shutil.rmtree(project.folder / ".repro")
        ran = project.call("run", f"--env={environment}", f"--shard={shard}", f"--json={name}.json")
        assert ran.status == 0, ran.output
        shutil.move(project.folder / ".repro" / "runs", project.folder / "parts" / name)
    return project, plain


@pytest.fixture
def parts(made, project):
    """A copy of the project and its shards' results, as the machine that merges has them."""
    shutil.copytree(made[0].folder, project.folder, dirs_exist_ok=True, ignore=lambda *_: ["envs"])
    return project


def merge(project, *arguments):
    return read(project, "merge", *arguments)


def test_merged_parts_give_the_answers_and_the_confirmation_of_a_plain_run(made, parts):
    ran, plain = merge(parts, "parts", "parts/b", "b.json", "--record"), made[1]
    assert (ran.status, answers(ran)) == (plain.status, answers(plain))
    assert ran.answer(("flips_to_failing", "new")) == ("reproduces", "reproduces", "worse")
    assert ran["flips_back", "new"]["change"] == "better"
    assert ran["flips_back", "new"]["fresh_attempts"] == 5
    (recorded,) = parts.ledger.read().values()
    assert {name: tuple(records) for name, records in recorded.items()} == {"old": ALL, "new": ALL}
    assert all(parts.ledger.facts(PLATFORM, name).oldest_python for name in recorded)
    log = ran["flips_to_failing", "new"]["ranks"][0]["log"]
    assert log.startswith(str(parts.folder / ".repro" / "runs"))
    assert "wrong result" in (parts.folder / log).read_text()
    assert "Worse: breaks 1, fixes 1" in parts.call("report").output


def test_a_flip_that_cannot_be_confirmed_is_neither_reported_nor_recorded(parts):
    matrix = parts.folder / "matrix.yaml"
    matrix.write_text(matrix.read_text().replace("envs/new", "envs/gone"))
    ran = merge(parts, "a.json", "b.json", "c.json", "--record")
    assert ran.answer(("flips_back", "new")) == ("error", "error", "missing")
    assert "could not be confirmed" in ran.output
    (recorded,) = parts.ledger.read().values()
    assert "flips_back" not in recorded["new"]


def test_a_lost_part_or_environment_is_missing(parts):
    ran = merge(parts, "b.json", "never_written.json", "--group=default")
    missing = {(r["repro"], r["environment"]) for r in ran.results if r["change"] == "missing"}
    assert missing == {("flips_to_failing", "new"), *((name, "old") for name in ALL)}
    assert ran.status == 3 and "shard 2/2 of new was lost" in ran.output


def test_an_environment_with_no_part_at_all_is_missing_unless_others_are_named(parts):
    ran = merge(parts, "a.json")
    missing = {(r["repro"], r["environment"]) for r in ran.results if r["change"] == "missing"}
    assert (ran.status, missing) == (3, {(name, "new") for name in ALL})
    assert merge(parts, "a.json", "--env=old").status == 0


def test_two_runs_of_a_part_that_disagree_give_no_pass(parts, monkeypatch):
    monkeypatch.setenv("BREAK_STEADY", "1")
    assert parts.call("run", "--env=new", "--shard=1/2", "--json=again.json").status == 0
    ran = merge(parts, "b.json", "again.json", "c.json")
    assert (ran.status, ran["steady"]["change"]) == (3, "missing")
    assert ran["flips_back"]["outcome"] == "passes"


def test_a_killed_part_keeps_its_results_and_the_rest_are_missing(project, torch_python):
    project.add("a", FRESH, "pass")
    project.add("b", FRESH, "import time\ntime.sleep(100)")
    with project.start("run", f"--python={torch_python}", "--shard=1/1", "-j2") as process:
        assert eventually(lambda: list(project.folder.glob(".repro/runs/*/*/a/result.json")))
        process.send_signal(signal.SIGKILL)
    ran = merge(project, ".repro/runs")
    assert (ran.status, ran["a"]["outcome"], ran["b"]["change"]) == (3, "passes", "missing")


def test_parts_of_other_code_or_another_catalogue_are_refused(parts):
    def refusal(*arguments):
        ran = parts.call("merge", *arguments)
        assert ran.status == 2 and "Traceback" not in ran.output
        return ran.output

    document = json.loads((parts.folder / "b.json").read_text())
    document["part"]["plan"]["code"] = "0"
    (parts.folder / "other.json").write_text(json.dumps(document))
    assert "different versions of the harness" in refusal("a.json", "other.json")
    assert "not a part" in refusal("results.json")
    matrix = (parts.folder / "matrix.yaml").read_text()
    (parts.folder / "plain.yaml").write_text(matrix.replace("candidate: true", "candidate: false"))
    assert "another 'current'" in refusal("parts", "--matrix=plain.yaml")
    parts.add("steady", FRESH + "\nattempts = 2", "pass")
    assert "another catalogue, where steady" in refusal("parts")


def test_an_empty_shard_can_be_merged(parts):
    ran = parts.run("--env=old", "--shard=2/2", "-k", "steady")
    assert (ran.status, ran.results) == (0, [])
    assert [r["repro"] for r in merge(parts, ".repro").results] == ["steady"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--shard=0/2"], "write I/N"),
        (["--shard=1/2", "--record"], "repro merge --record"),
        (["--slurm"], "there is no sbatch here"),
    ],
)
def test_bad_usage_runs_nothing(project, monkeypatch, arguments, message):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable))
    project.add("a", "", "pass")
    ran = project.call("run", *arguments)
    assert ran.status == 2 and message in ran.output
    assert not (project.folder / ".repro").exists()
