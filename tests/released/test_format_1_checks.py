"""What commit 7814c5c stored of jobs, handoffs and searches opens whole."""

import contextlib
import json
import shutil
from xml.etree import ElementTree

import pytest

from harness._explore.rules import FoundFailure
from harness._jobs.rules.result import JobResult
from harness._pipeline.told import read_told
from harness._store.ledger import Ledger
from harness._store.run_folder import RunFolder
from tests.released.support import WITH_CHECKS, assert_nothing_lost, fields
from tests.support import Project

NIGHT = "nightly-20261230-045618"
RUNS = sorted(WITH_CHECKS.glob("state/runs/*"))


def stored(path):
    return json.loads((WITH_CHECKS / path).read_text())


@pytest.fixture
def team(tmp_path):
    project = Project(tmp_path)
    shutil.copytree(WITH_CHECKS, tmp_path, dirs_exist_ok=True)
    (tmp_path / "state").rename(tmp_path / ".repro")
    return project


@pytest.mark.parametrize("run", RUNS, ids=lambda run: run.name)
def test_results_of_jobs_and_handoffs_are_read_whole(run):
    folder = RunFolder(run)
    (job,) = folder.job_files()
    assert_nothing_lost(stored(job), JobResult.model_validate_json(job.read_bytes()))
    assert sum(bool(result.handoff) for result, _ in folder.saved()) == 2
    for result, measurement in folder.saved():
        old = stored(run / result.environment / result.repro / "result.json")
        assert_nothing_lost(old["result"], result)
        assert_nothing_lost(old["measurement"], measurement)


@pytest.mark.parametrize("folder", ["repros/ledger/handoffs", "state/nightly/ledger/handoffs"])
def test_handoff_records_that_are_read_and_written_again_are_unchanged(folder, tmp_path):
    for platform, pairs in Ledger(WITH_CHECKS / folder).read().items():
        for pair, records in pairs.items():
            Ledger(tmp_path).record(platform, pair, records)
    files = sorted((WITH_CHECKS / folder).glob("*/*.json"))
    assert len(files) == 2
    assert all((tmp_path / f.parent.name / f.name).read_text() == f.read_text() for f in files)


def test_what_the_nights_told_is_still_known(team):
    with contextlib.chdir(team.folder):
        told = read_told()
    (job,), (failure,) = told["next/jobs:pretrain"], told["next/explore:search"]
    assert job.cause.startswith(stored("state/nightly/jobs.json")["next/pretrain"][0])
    (old,) = stored("state/nightly/findings.json")["next"]
    assert_nothing_lost(old, FoundFailure.model_validate(failure.evidence))


def test_an_old_night_is_reported_with_its_job_and_its_search(team):
    output = team.call("report", f"--run={NIGHT}").output
    assert "Worse: pretrain diverges at step 1" in output and "clamp with a value on the" in output
    formats = ("--junit=now.xml", "--html=now.html", "--markdown=now.md")
    assert team.call("report", f"--run={NIGHT}", *formats).status == 0

    def cases(path):
        found = ElementTree.parse(path).iter("testcase")
        return {(c.get("classname"), c.get("name"), *(each.tag for each in c)) for c in found}

    new = cases(team.folder / "now.xml") - cases(WITH_CHECKS / "outputs/night.xml")
    assert new == {("explore", "search[next]", "failure")}
    assert cases(WITH_CHECKS / "outputs/night.xml") <= cases(team.folder / "now.xml")


@pytest.mark.parametrize("name", ["run", "nightly", "upgrade"])
def test_the_json_of_a_job_keeps_its_fields(name):
    old = stored(f"outputs/{name}.json")["jobs"]
    assert fields(old) <= fields(
        [JobResult.model_validate(job).model_dump(mode="json") for job in old]
    )


def test_the_json_of_an_upgrade_with_code_keeps_its_fields(team, torch_python):
    matrix = team.folder / "matrix.yaml"
    text = matrix.read_text().replace("/srv/envs/2.13.0/bin/python", torch_python)
    matrix.write_text(text.replace("interpreter: /srv/envs/2.16.0/bin/python", "torch: 2.16.0"))
    options = "--offline", "-k", "not jobs:", "--json=now.json"
    ran = team.call("upgrade", "prod", "next", "repros", *options)
    assert ran.status == 1, ran.output
    lost = fields(stored("outputs/offline.json")) - fields(stored(team.folder / "now.json"))
    # Names that vanish are found only where 2.16.0 is installed.
    assert {path for path in lost if not path.startswith("upgrade/vanished/")} == set()
