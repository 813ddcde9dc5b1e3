"""One real run in which a repro, a handoff, the code and a job all break."""

import html
import json
import re
import shlex

import pytest

from tests.cli.support import HANDOFF, NEEDS_STACK, ONE, SIDE, WRITE, make_sides, misreads
from tests.code.support import write
from tests.support import WRONG_RESULT, Project

JOB = "open('job-ran', 'a').write('.')\nimport stack, torch\nassert stack.side == 'old', 'no job'"


@pytest.fixture(scope="module")
def team(tmp_path_factory, torch_python):
    project = Project(tmp_path_factory.mktemp("team"))
    make_sides(project, torch_python)
    (project.folder / "matrix.yaml").write_text(
        "current: old\nenvironments:\n- {name: old, interpreter: old/bin/python}\n"
        "- {name: new, interpreter: new/bin/python, candidate: true}\n"
        "code: src\njobs: [{name: small, run: python job.py, may_write: [.]}]\n"
    )
    calls = "import torch\n" + "torch.qr(x)\n" * 5
    write(project.folder, {"job.py": JOB, "src/a.py": calls, "src/b <i>.py": calls})
    keys = f'{ONE}{WRONG_RESULT}\ntrigger = {{uses = "torch.qr()"}}'
    project.add("qr", keys, SIDE, "assert side == 'old', 'wrong result'", dependencies=NEEDS_STACK)
    project.add("files", HANDOFF + WRONG_RESULT, SIDE, WRITE, misreads("old", "new"))
    assert project.run("--env=old", "--env=new").status == 1
    project.call("report", "-v", "--markdown=report.md", "--html=report.html")
    return project


def test_the_page_names_every_site_that_the_markdown_names(team):
    markdown = (team.folder / "report.md").read_text().replace("\\", "").replace("\u200b", "")
    sites = set(re.findall(r"src/.*?\.py:\d+", markdown))
    page = (team.folder / "report.html").read_text().partition('id="files"')[2]
    listed = re.findall("<code>(.*?)</code>", page.partition("</section>")[0])
    assert len(sites) == 10 and sites == set(map(html.unescape, listed))


@pytest.mark.parametrize(
    ("name", "failure"),
    [("qr", "wrong result"), ("files", "written on old, read on new"), ("small", "no job")],
)
def test_a_rerun_command_shows_its_failure_and_runs_nothing_else(team, name, failure):
    commands = re.findall("rerun: ` repro (.*) `", (team.folder / "report.md").read_text())
    (command,) = {each for each in commands if name in each}
    (team.folder / "job-ran").unlink(missing_ok=True)
    ran = team.call(*shlex.split(command), "--json=again.json")
    assert (ran.status, failure in ran.output) == (1, True), ran.output
    assert str(team.folder) not in command
    assert (team.folder / "job-ran").exists() == (name == "small")
    results = json.loads((team.folder / "again.json").read_text())["results"]
    assert {result["repro"] for result in results} == {name} - {"small"}
