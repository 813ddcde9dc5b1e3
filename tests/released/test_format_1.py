"""Files written by commit c9f1772 are read without loss, and its commands still work."""

import json
import re
import shutil
import sys
import threading

import pytest
import typer

from harness import _cli
from harness._catalogue.header import Handoff, Header, Needs, Remedy, Symptom
from harness._catalogue.parameters import Parameter
from harness._environments.builder import Builder
from harness._environments.matrix import Environment, SlurmSettings
from harness._pipeline.matrix import Matrix, load_matrix
from harness._rules.policy import Acceptance
from harness._store.history import PastRun
from harness._store.ledger import Ledger
from harness._store.night import Night
from harness._store.run_folder import RunFolder
from tests.released.support import RELEASED, assert_nothing_lost, fields, stored, values
from tests.support import Project

SURFACE = json.loads((RELEASED / "surface.json").read_text())
RUN = "20261226-083229-1b98"
# This repro's result fills every field. With an empty ledger there is no flip to confirm.
ONE_FAILURE = ("-k", "wrong_shape", "--ledger=empty")
MODELS = (Header, Symptom, Remedy, Needs, Handoff, Parameter)
MODELS += (Matrix, Environment, Acceptance, SlurmSettings)


@pytest.fixture
def team(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "state").rename(tmp_path / ".repro")
    return project


@pytest.fixture
def team_with_torch(team, torch_python):
    """The pinned folder, with both of its interpreters replaced by the tests' own."""
    matrix = team.folder / "matrix.yaml"
    for release in ("2.6.0", "2.13.0"):
        text = matrix.read_text()
        matrix.write_text(text.replace(f"/srv/envs/{release}/bin/python", torch_python))
    return team


def answer_of(project, *arguments):
    ran = project.call(*arguments, "--json=now.json")
    assert ran.status in (0, 1, 3), ran.output
    return json.loads((project.folder / "now.json").read_text())


@pytest.mark.parametrize("name", SURFACE["commands"])
def test_a_command_keeps_its_arguments_and_options(name):
    parameters = typer.main.get_command(_cli._app([name])).commands[name].params
    arguments = [[p.required, p.nargs] for p in parameters if p.param_type_name == "argument"]
    options = {
        flag: {"takes_value": not p.is_flag, "repeats": p.multiple, "default": p.default}
        for p in parameters
        for flag in p.opts
        if p.param_type_name == "option"
    }
    released = SURFACE["commands"][name]
    assert arguments == released["arguments"]
    assert {flag: options.get(flag) for flag in released["options"]} == released["options"]


def test_pytest_keeps_its_options(team):
    output = team.call("--help", command=[sys.executable, "-m", "pytest"]).output
    assert [option for option in SURFACE["pytest"] if option not in output] == []


@pytest.mark.parametrize("model", MODELS)
def test_headers_and_the_matrix_keep_their_keys(model):
    assert set(SURFACE["keys"][model.__name__]) <= set(model.model_fields)


def test_environments_that_were_built_are_found_again(monkeypatch):
    monkeypatch.delenv("UV_TORCH_BACKEND", raising=False)
    folders = {
        each.name: Builder(each, cancelled=threading.Event(), announce=print).folder.name
        for each in load_matrix(RELEASED / "matrix.yaml").environments
        if each.torch
    }
    assert folders == SURFACE["environment_folders"]


@pytest.mark.parametrize("folder", ["repros/ledger", "state/nightly/ledger"])
def test_a_ledger_that_is_read_and_written_again_is_unchanged(folder, tmp_path):
    for platform, environments in Ledger(RELEASED / folder).read().items():
        for environment, records in environments.items():
            Ledger(tmp_path).record(platform, environment, records)
    files = sorted((RELEASED / folder).glob("*/*.json"))
    assert files
    for file in files:
        assert (tmp_path / file.parent.name / file.name).read_text() == file.read_text()


def test_run_folders_are_read_whole():
    files = sorted(RELEASED.glob("state/runs/*/*/team/*/result.json"))
    read = [
        (run / result.environment / result.repro / "result.json", result, measurement)
        for run in RELEASED.glob("state/runs/*")
        for result, measurement in RunFolder(run).saved()
    ]
    assert len(files) == 13 and sorted(file for file, _, _ in read) == files
    for file, result, measurement in read:
        assert_nothing_lost(stored(file)["result"], result)
        assert_nothing_lost(stored(file)["measurement"], measurement)


def test_the_history_and_an_unfinished_night_are_read_whole():
    files = dict.fromkeys(RELEASED.glob("state/history/*.json"), PastRun)
    files[RELEASED / "state/nightly/unfinished.json"] = Night
    assert len(files) == 5
    for path, model in files.items():
        assert_nothing_lost(stored(path), model.model_validate_json(path.read_text()))


def test_an_old_run_is_reported_as_it_was(team):
    coverage, grid, _, news, _ = (RELEASED / "outputs/summary.txt").read_text().split("\n\n")
    # The same facts, in today's order.
    output = team.call("report", f"--run={RUN}").output
    assert output.startswith(grid) and all(line in output for line in coverage.splitlines())
    assert "Nothing that was tested gets worse: fixes 1, accepted: 1" in output
    facts = (line.strip() for line in news.splitlines() if line.startswith("    "))
    assert all(each in output for each in facts if not each.startswith(("was ", "logs: ")))
    assert "accepted: we are moving off it" in output
    formats = ("--markdown=report.md", "--html=report.html", "--junit=report.xml")
    assert team.call("report", f"--run={RUN}", *formats).status == 0
    old, new = (
        path.read_text() for path in (RELEASED / "outputs/report.md", team.folder / "report.md")
    )
    assert {line for line in old.splitlines() if line.startswith("|")} <= set(new.splitlines())
    rerun_files = re.findall(r"- rerun: .* (repros/\S+)", old)
    assert rerun_files and set(rerun_files) <= set(re.findall(r"- rerun: .* (repros/\S+)", new))


def test_an_old_ledger_answers_offline_as_it_did(team):
    now = answer_of(team, "upgrade", "prod", "next", "repros", "--offline")
    assert values(stored("outputs/offline.json")).items() <= values(now).items()


def test_an_unfinished_night_is_resumed(team_with_torch):
    ran = team_with_torch.call("nightly", "--env=next", "-k", "accel or export")
    assert "Resuming nightly-20261226-083454" in ran.output
    assert "Better than last night on next (1)\n  team/accelerator_index" in ran.output, ran.output


def test_an_old_shard_is_refused_because_another_version_made_it(team):
    ran = team.call("merge", "outputs/shard.json")
    assert (ran.status, "made by another version of the harness; use one" in ran.output) == (
        2,
        True,
    )


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("run", ["run", "--env=prod", *ONE_FAILURE]),
        ("shard", ["run", "--env=prod", "--shard=1/2", *ONE_FAILURE]),
        ("upgrade", ["upgrade", "prod", "next", *ONE_FAILURE]),
        ("match", ["match", f".repro/runs/{RUN}/prod/team/wrong_shape/reproduces"]),
        ("diagnose", ["diagnose", "repros/team/wrong_shape.py"]),
    ],
)
def test_json_keeps_its_fields(team_with_torch, torch_python, name, arguments):
    python = [f"--python={torch_python}"] if name == "diagnose" else []
    old, now = stored(f"outputs/{name}.json"), answer_of(team_with_torch, *arguments, *python)
    # A shard's `part` is read only by the version that wrote it. Package names are not fields.
    lost = fields(old) - fields(now)
    assert {path for path in lost if not path.startswith(("part/", "upgrade/packages/"))} == set()
