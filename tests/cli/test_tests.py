"""`--tests`, and `tests:` in matrix.yaml."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

from tests.cli.support import ONE, make_sides, upgrade, with_pytest
from tests.code.support import write
from tests.support import site_packages

MATRIX = (
    "current: old\nenvironments:\n- {name: old, interpreter: old/bin/python}\n"
    "- {name: new, interpreter: new/bin/python, candidate: true}\n"
)
START = (
    "import ctypes, os, time, unittest, pytest\nfrom stack import side\nis_new = side == 'new'\n"
)
MIXED = {
    "conftest.py": "import pytest\n@pytest.fixture\ndef three(): return 3",
    "own.py": "import library\ndef load(name):\n    return library.load(name)",
    "test_a.py": f"""{START}import own
def test_fine(three): assert three == 3
def test_always_fails(): assert False
def test_fixed(): assert is_new
@pytest.mark.parametrize("name", range(40))
def test_loads(name): own.load(name)
@pytest.mark.skipif(is_new, reason="not here")
def test_only_before(): ...
def test_flaky():
    with open(os.environ["COUNT"] + side, "a") as file:
        file.write(".")
        assert not is_new or file.tell() % 2 == 0
def test_crashes():
    if is_new: ctypes.string_at(0)
class Classic(unittest.TestCase):
    def test_after_the_crash(self): self.assertFalse(is_new)
    def test_writes(self): open("kept.txt", "w").write("lost")
""",
    "test_b.py": f"{START}if is_new: import absent\ndef test_one(): ...\ndef test_two(): ...",
    "kept.txt": "kept",
}


@pytest.fixture
def sides(project, torch_python):
    make_sides(project, torch_python)
    for side, body in (("old", "pass"), ("new", "raise KeyError(f'no weights {name}')")):
        with_pytest(python := project.folder / side / "bin/python")
        write(site_packages(python), {"library.py": f"def load(name): {body}"})
    (project.folder / "matrix.yaml").write_text(MATRIX)
    return project


def compared(project, command, *arguments):
    project.catalogue.rename(project.folder / "unused")
    ran, answer = upgrade(project, "old", "new", f"--tests={command}", *arguments)
    assert answer, ran.output
    return ran, answer["tests"][0]


@pytest.mark.parametrize("command", ["python -m pytest -x", "python -m pytest -n 2"])
def test_each_test_is_compared_and_each_cause_is_one_entry(
    sides, command, monkeypatch, tmp_path_factory
):
    counts = tmp_path_factory.mktemp("counts")
    monkeypatch.setenv("COUNT", f"{counts}/")
    write(sides.folder, MIXED)
    ran, suite = compared(sides, f"{command} test_a.py test_b.py", f"--may-write={counts}")

    assert ran.status == 1, ran.output
    assert {key: suite[key] for key in ("failed_on_both", "fixed", "flaky", "no_longer_run")} == {
        "failed_on_both": ["test_a.py::test_always_fails"],
        "fixed": ["test_a.py::test_fixed"],
        "flaky": ["test_a.py::test_flaky"],
        "no_longer_run": ["test_a.py::test_only_before"],
    }
    causes = {each["cause"].partition(":")[0]: each for each in suite["broken"]}
    assert {cause: each["tests"][-1:] for cause, each in causes.items() if cause != "KeyError"} == {
        "ModuleNotFoundError": ["test_b.py"],
        "dies of SIGSEGV": ["test_a.py::test_crashes"],
        "AssertionError": ["test_a.py::Classic::test_after_the_crash"],
    }
    of_many = causes["KeyError"]
    assert (len(of_many["tests"]), of_many["package"]) == (40, "library")
    assert (of_many["site"], suite["passed_on_both"]) == ({"file": "own.py", "line": 3}, 2)
    assert (sides.folder / "kept.txt").read_text() == "kept"
    again = subprocess.run(of_many["rerun"], shell=True, cwd=sides.folder, capture_output=True)
    assert b"1 failed" in again.stdout


def test_a_hang_costs_one_test(sides):
    tests = f"{START}def test_hangs():\n    while is_new: time.sleep(1)\ndef test_after(): ..."
    write(sides.folder, {"test_a.py": tests})
    # pytest must start within half of the timeout, also on a busy machine.
    with (sides.folder / "matrix.yaml").open("a") as matrix:
        matrix.write("tests:\n- {name: unit, run: pytest test_a.py, timeout: 30}\n")
    sides.catalogue.rename(sides.folder / "unused")
    ran, answer = upgrade(sides, "old", "new", "-k", "tests:unit")
    (suite,) = answer["tests"]
    assert (ran.status, suite["passed_on_both"]) == (1, 1), ran.output
    assert [(each["cause"], each["site"]["line"]) for each in suite["broken"]] == [("hangs", 5)]


@pytest.mark.parametrize(
    ("files", "status", "words"),
    [
        ({"test_a.py": "def test_a(): ...\ndef test_b(): assert 0"}, 0, "1 test passes on both"),
        ({"test_a.py": "def test_a(): assert 0"}, 3, "no test passes on old"),
        (
            {"conftest.py": f"{START}assert not is_new", "test_a.py": "def test_a(): ..."},
            1,
            "newly",
        ),
        ({"test_a.py": f"{START}def test_a(): ...\nif not is_new:\n def test_b(): ..."}, 3, "only"),
    ],
)
def test_the_exit_status_says_whether_the_question_is_open(sides, files, status, words):
    write(sides.folder / "tests", files)
    ran, _ = compared(sides, "pytest tests")
    assert (ran.status, words in ran.output) == (status, True), ran.output


def test_tests_in_the_matrix_gate_a_run_and_a_night_tells_them_once(sides):
    sides.add("quick", f"{ONE}fresh = true", "pass")
    write(
        sides.folder, {"t/test_a.py": f"{START}def test_a(): ...\ndef test_b(): assert not is_new"}
    )
    matrix = MATRIX.replace("python", "python, groups: nightly")
    tests = "tests:\n- {name: unit, run: pytest, directory: t}\n"
    (sides.folder / "matrix.yaml").write_text(matrix + tests)
    first, second = (sides.call("nightly", "--json=night.json") for _ in range(2))
    assert (first.status, second.status) == (1, 0), first.output + second.output
    assert "in unit, 1 test newly fails" in first.output
    assert json.loads((sides.folder / "night.json").read_text())["tests"][0]["passed_on_both"] == 1
    sides.call("report", "--junit=report.xml")
    assert (
        ElementTree.parse(sides.folder / "report.xml").find(".//*[@name='unit[new]']") is not None
    )


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--job=python -m pytest tests", "Give a pytest command to --tests"),
        ("--tests=pytest a && pytest b", "give one pytest command"),
        ("--tests= ", "--tests: must be a shell command"),
    ],
)
def test_a_command_in_the_wrong_place_is_refused(project, option, words):
    ran = project.call("upgrade", "2.6.0", "2.16.0", option)
    assert (ran.status, words in ran.output) == (2, True), ran.output
