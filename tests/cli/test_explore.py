"""`repro explore`, on two environments that share a real torch and differ in a team's library."""

import re
import shutil
import signal

import pytest

from tests.cli.support import explore
from tests.support import Project, eventually, is_alive, site_packages, venv_beside

# Each function averages a tensor over the ranks. On the new side most have a fault.
LIBRARY = """\
import os
import torch.distributed as dist
from torch.distributed.checkpoint import CheckpointException
IS_NEW = {is_new}

def healthy(tensor):
    dist.all_reduce(tensor)
    return tensor / 2

def rounded(tensor):
    return healthy(tensor.float()).double() if IS_NEW else healthy(tensor)

def halved(tensor):
    return healthy(tensor) / (2 if IS_NEW and len(tensor) >= 5 else 1)

def silenced(tensor):
    return tensor if IS_NEW else [][0]

def always_wrong(tensor):
    return tensor

def raising(tensor):
    if IS_NEW and dist.get_rank() == 1:
        raise CheckpointException("no room", {{}})
    return healthy(tensor)

def crashing(tensor):
    if IS_NEW and dist.get_rank() == 1:
        os.abort()
    return healthy(tensor)

def hanging(tensor):
    return dist.recv(tensor, 1 - dist.get_rank()) if IS_NEW else healthy(tensor)

def racing(tensor):
    return healthy(tensor) + (os.urandom(1)[0] < 60)

def sometimes(tensor):
    return healthy(tensor) + (IS_NEW and dist.get_rank() == 0 and os.urandom(1)[0] < 154)

def refusing(message):
    def call(tensor):
        if IS_NEW:
            raise ValueError(message)
        return healthy(tensor)
    return call

add = refusing("aten.add.Tensor: this placement is refused")
mul = refusing("aten.mul.Scalar: this placement is refused")
div = refusing("aten.div.Tensor: the mesh has no name")
"""
FAMILY = """\
from hypothesis import strategies as st
CALLS = ["team." + name for name in {names!r}.split()]

@st.composite
def cases(draw, call):
    size = draw(st.integers(1, 9)) if call[5:] in ("halved", "racing", "sometimes") else 3
    code = [
        f"inputs = torch.randn(2, {{size}}, dtype=torch.float64)",
        f"got, expected = {{call}}(inputs[dist.get_rank()].clone()), inputs.mean(0)",
    ]
    return dict(setup="import team", code="\\n".join(code))
"""
EVERYTHING = "healthy rounded halved silenced always_wrong raising crashing hanging racing"


def team_project(folder, python, names, settings=""):
    project = Project(folder)
    project.add("unrelated", "ranks = 1")
    for side in ("old", "new"):
        packages = site_packages(venv_beside(python, folder / side))
        (packages / "team.py").write_text(LIBRARY.format(is_new=side == "new"))
    (folder / "ours.py").write_text(FAMILY.format(names=names))
    (folder / "matrix.yaml").write_text(
        "current: old\nenvironments:\n- {name: old, interpreter: old/bin/python}\n"
        f"- {{name: new, interpreter: new/bin/python, candidate: true}}\n{settings}"
    )
    return project


@pytest.fixture(scope="module")
def explored(tmp_path_factory, torch_python):
    project = team_project(tmp_path_factory.mktemp("team"), torch_python, EVERYTHING)
    return project, explore(project, "old", "new", "--family=ours.py")


def test_each_kind_of_regression_is_found_and_nothing_else(explored):
    _, found = explored
    assert (found.status, found.format) == (1, 1), found.output
    assert {each["calls"][0]: (each["before"], each["after"]) for each in found.findings} == {
        "team.halved": ("right", "wrong"),
        "team.silenced": ("raises", "wrong"),
        "team.raising": ("right", "raises"),
        "team.crashing": ("right", "crashes"),
        "team.hanging": ("right", "hangs"),
    }
    assert ["team.always_wrong"] in [each["calls"] for each in found.wrong_on_both]
    assert found.coverage[0]["calls_run"] == 9
    assert "\nWorse: " in found.output and "\nBreaks (5)\n" in found.output, found.output


def test_a_draft_is_the_smallest_case_and_check_accepts_it(explored):
    project, found = explored
    draft = next(each["draft"] for each in found.findings if "halved" in each["summary"])
    assert "torch.randn(2, 5," in (project.folder / draft).read_text()
    checked = project.call("check", draft, "--env=new")
    assert (checked.status, "a trigger fires" in checked.output) == (0, True), checked.output


def test_drafts_reproduce_and_in_the_catalogue_are_no_news(explored):
    project, found = explored
    for each in found.findings:
        shutil.copy(project.folder / each["draft"], project.catalogue)
    ran = project.run("--env=new", "-k", "not unrelated")
    assert [result["outcome"] for result in ran.results] == ["reproduces"] * 5, ran.output

    (project.folder / "ours.py").write_text(FAMILY.format(names="healthy halved raising"))
    again = explore(project, "old", "new", "--family=ours.py")
    assert (again.status, again.findings) == (0, []), again.output
    assert {each["repro"] for each in again.known} == {"halved", "raising"}


def test_a_repro_that_has_the_error_on_both_sides_hides_nothing(tmp_path, torch_python):
    project = team_project(tmp_path, torch_python, "raising")
    keys = """
        ranks = 1
        symptom = {raises = "CheckpointException"}
        trigger = {uses = "torch.randn()"}
    """
    code = "import torch.distributed.checkpoint as dcp\ndcp.load({'a': 1}, checkpoint_id='none')"
    project.add("always", keys, code)
    found = explore(project, "old", "new", "--family=ours.py")
    assert (found.status, len(found.findings), found.known) == (1, 1, []), found.output


def test_neither_chance_nor_a_repro_that_only_names_the_call_hides_a_wrong_result(
    tmp_path, torch_python
):
    project = team_project(tmp_path, torch_python, "sometimes silenced")
    for name, symptom in [("other", "match = 'another cause'"), ("any", "match = 'close'")]:
        keys = f"""
            ranks = 1
            symptom = {{raises = "AssertionError", {symptom}}}
            trigger = {{uses = "team.silenced()"}}
        """
        project.add(name, keys, "import team\nassert not team.IS_NEW, 'another cause, close by'")
    found = explore(project, "old", "new", "--family=ours.py")
    drafts = {each["calls"][0]: (tmp_path / each["draft"]).read_text() for each in found.findings}
    assert (found.status, set(drafts)) == (1, {"team.sometimes", "team.silenced"}), found.output
    assert int(re.search(r"attempts = (\d+)", drafts["team.sometimes"])[1]) >= 6  # 0.4 ** 6 < 1%
    assert "attempts" not in drafts["team.silenced"]

    other = project.catalogue / "other.py"
    other.write_text(other.read_text().replace('"a test"', '"silenced gives a wrong average"'))
    (tmp_path / "ours.py").write_text(FAMILY.format(names="silenced"))
    again = explore(project, "old", "new", "--family=ours.py")
    assert [each["repro"] for each in again.known] == ["other"], again.output


def test_a_known_error_is_no_news_in_another_operator_that_its_trigger_names(
    tmp_path, torch_python
):
    project = team_project(tmp_path, torch_python, "mul div")
    keys = """
        symptom = {raises = "ValueError", match = "aten.add"}
        trigger = {uses = "team.{add,mul,div}()"}
    """
    code = """
        import team, torch
        torch.distributed.init_process_group("gloo")
        team.add(torch.ones(3))
        torch.distributed.destroy_process_group()
    """
    project.add("placement", keys, code)
    found = explore(project, "old", "new", "--family=ours.py")
    assert [each["calls"] for each in found.findings] == [["team.div"]], found.output
    assert [each["repro"] for each in found.known] == ["placement"]


def test_a_release_against_itself_has_no_regression(project, torch_python):
    found = explore(project, torch_python, torch_python, "bundled", "--cases=8")
    assert (found.status, found.findings) == (0, []), found.output
    assert [(each["cases"], each["right_before"] > 3) for each in found.coverage] == [(8, True)] * 6


def test_a_family_that_never_runs_is_no_answer(tmp_path, torch_python):
    project = team_project(tmp_path, torch_python, "misspelt")
    found = explore(project, "old", "new", "--family=ours.py")
    assert found.status == 3
    assert "No full answer: nothing of ours was compared" in found.output
    assert "AttributeError: module 'team' has no attribute" in found.output


def test_a_night_tells_a_finding_once(tmp_path, torch_python):
    settings = "explore: {budget: 250, families: ours.py}"
    project = team_project(tmp_path, torch_python, "healthy halved", settings)
    first = project.call("nightly")
    assert (first.status, "halved is silently wrong" in first.output) == (1, True), first.output
    assert "No news" not in first.output and not (tmp_path / "drafts").exists()
    second = project.call("nightly")
    assert (second.status, "halved" in second.output) == (0, False), second.output
    assert "breaks 1, known on earlier nights" in second.output and "No news" in second.output


def test_an_interruption_gives_the_answer_so_far_and_leaves_no_process(tmp_path, torch_python):
    project = team_project(tmp_path, torch_python, "healthy")
    began = tmp_path / "began"
    code = f"open({str(began)!r}, 'w').close()\nwhile True: pass"
    family = f"CALLS = ['spin']\ncases = lambda call: st.just(dict(code={code!r}, timeout=280))"
    (tmp_path / "ours.py").write_text(f"from hypothesis import strategies as st\n{family}")
    with project.start("explore", "old", "new", "--family=ours.py") as process:
        assert eventually(began.exists)
        children = process.children(recursive=True)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate()
    assert (process.returncode, "it was interrupted" in output) == (130, True), output
    assert eventually(lambda: not any(map(is_alive, children)), 20)


def test_a_folder_for_drafts_that_cannot_be_made_is_refused_at_once(project):
    (project.folder / "file").touch()
    ran = project.call("explore", "2.13.0", "2.16.0", "--drafts=file/drafts")
    assert (ran.status, "cannot write there" in ran.output) == (2, True)
