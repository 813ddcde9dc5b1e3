"""The commands that run nothing, and mistakes on the command line."""

import pkgutil
import re
import sys

import pytest

from harness import _cli
from tests.support import WRONG_RESULT


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["run", "repro"], "repro: no such file or folder; did you mean 'repros'?"),
        (["run", "repros/ledger"], "no repro in repros/ledger"),
        (["run", "--python=absent"], "--python absent: no such interpreter"),
        (["run", "--torch=two"], "--torch: 'two' is not a torch version"),
        (["run", "--env=2.6"], "--env 2.6: not in matrix.yaml"),
        (["run", "--group=all"], "no environment is in group 'all'"),
        (["run", "--matrix=absent.yaml"], "absent.yaml: No such file"),
        (["run", "--json=repros"], "repros: cannot write there"),
        (["run", "--torch=2.6", "-k", "absent"], "-k 'absent' selects no repro"),
        (["run", "--torch=2.6", "-k", "a b"], "Wrong expression passed to '-k'"),
        (["run", "-j0"], "'-j' / '--jobs'"),
        (["run", "--recrod"], "--record"),
        (["show", "area/on"], "did you mean 'area/one'?"),
        (["diagnose", "absent.py"], "absent.py: no such file"),
        (["report"], "there are no results"),
        (["envs", "--remove=absent"], "--remove absent: no such environment"),
    ],
)
def test_a_mistake_gets_one_message(project, arguments, expected):
    project.add("area/one")
    ran = project.call(*arguments)
    assert ran.status == 2
    assert expected in ran.output
    assert "Traceback" not in ran.output and len(ran.output.splitlines()) <= 4


def test_help_leads_with_the_main_commands_and_lists_each_once(project):
    ran = project.call("--help")
    listed = re.findall(r"(?m)^    (\w+)  +[A-Z].*\.$", ran.output)
    modules = [each.name for each in pkgutil.iter_modules(_cli.__path__) if each.name[0] != "_"]
    assert (ran.status, listed[:2], sorted(listed)) == (0, ["upgrade", "nightly"], sorted(modules))
    assert re.findall(r"(?m)^  (\w.*):$", ran.output)[0] == "Main commands"
    assert max(map(len, ran.output.splitlines())) <= 80
    assert project.call().output == ran.output


@pytest.mark.parametrize(("arguments", "imported"), [(["-h"], []), (["list", "-h"], ["list"])])
def test_only_the_command_that_is_given_is_imported(project, arguments, imported):
    code = "import atexit, sys; from harness._cli import main\n"
    code += "atexit.register(lambda: print(*sys.modules)); main()"
    output = project.call(*arguments, command=[sys.executable, "-c", code]).output
    assert re.findall(r"harness\._cli\.([a-z]+)", output) == imported


def test_a_damaged_ledger_stops_the_run(project):
    project.add("one")
    (project.ledger.folder / "cpu").mkdir()
    (project.ledger.folder / "cpu/2.6.0.json").write_text("{")
    ran = project.call("run", "--torch=2.6")
    assert (ran.status, "2.6.0.json" in ran.output, "Traceback" in ran.output) == (2, True, False)


def test_list_shows_the_valid_and_names_the_invalid(project):
    project.add("good", 'tags = ["slow"]')
    project.add("bad", "rank = 1")
    ran = project.call("list")
    assert ran.status == 3
    assert "good  a test  [slow]" in ran.output and "bad.py: rank: unknown key" in ran.output


def test_show(project):
    keys = """
        source = "A report"
        env = {A = "b c"}
        remedy = {summary = "Fix it", args = ["--fix"]}
    """
    project.add("area/one", keys + f"    {WRONG_RESULT}", '"""The cause."""')
    for release, outcome in [
        ("2.10.0", "passes"),
        ("2.6.0", "reproduces"),
        ("2.9.1", "reproduces"),
    ]:
        project.seen(
            "area/one", release, outcome, remedies={"--fix": "passes"} if release == "2.6.0" else {}
        )
    output = project.call("show", "one").output
    for expected in (
        "The cause.",
        "Source: A report",
        "reproduces  2.6.0, 2.9.1\n  passes      2.10.0",
        "env 'A=b c' torchrun --nproc-per-node 2 repros/area/one.py --fix\n  seen to pass on 2.6.0",
    ):
        assert expected in output
