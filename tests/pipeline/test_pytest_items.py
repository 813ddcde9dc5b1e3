import sys
from xml.etree import ElementTree

from harness._rules.records import Build
from tests.support import WRONG_RESULT, source

PYTEST = {"command": [sys.executable, "-m", "pytest"]}


def test_pytest_statuses_selection_and_reports(project, torch_python):
    (project.folder / "matrix.yaml").write_text(
        f"environments: [{{name: prod, interpreter: {torch_python}}}]"
    )
    fails = "assert False, 'wrong result \\x1b <b>'"
    project.add("known", WRONG_RESULT, fails)
    project.add("test_worse", WRONG_RESULT, fails)
    project.seen("test_worse", "prod", "passes", Build(torch="1.0.0", python="3.8.0"))
    project.add("passing", 'tags = ["quick"]', "raise SystemExit\nprint('never')")
    project.add("unmet", "needs = {gpus = 99}", "pass")
    project.add("invalid", "rank = 1", "pass")

    ran = project.call("repros", "--repro-env=prod", "--junitxml=out.xml", **PYTEST)
    assert ran.status == 1
    assert "1 failed, 1 passed, 1 skipped, 1 xfailed, 1 error" in ran.output
    assert "Notes\n  passing [prod]: ranks 0, 1 exited with status 0" in ran.output
    cases = ElementTree.parse(project.folder / "out.xml").iter("testcase")
    assert {case.get("name"): [c.tag for c in case if c.tag != "properties"] for case in cases} == {
        "known[prod]": ["skipped"],
        "test_worse[prod]": ["failure"],
        "passing[prod]": [],
        "unmet[prod]": ["skipped"],
        "invalid[prod]": ["error"],
    }

    def selected(*arguments):
        output = project.call("--co", "-q", "--repro-env=prod", *arguments, **PYTEST).output
        return [line.partition("::")[2] for line in output.splitlines() if "::" in line]

    assert selected("repros", "--lf") == ["invalid[prod]", "test_worse[prod]"]
    assert selected("repros", "-k", "quick") == ["passing[prod]"]
    assert selected("repros/known.py::known[prod]") == ["known[prod]"]


def test_the_plugin_imports_and_writes_nothing_in_a_project_without_repros(tmp_path, project):
    (tmp_path / "matrix.yaml").write_text("not: [ours")
    (tmp_path / "test_theirs.py").write_text(
        f"import sys\nTEXT = '''\n{source()}'''\n"
        "def test_it(): assert not {'harness._runner', 'pydantic', 'torch'} & set(sys.modules)"
    )
    ran = project.call(**PYTEST)
    assert (ran.status, "1 passed" in ran.output) == (0, True)
    assert not (tmp_path / ".repro").exists()


def test_a_mistake_in_the_matrix_is_one_message(project):
    project.add("one")
    (project.folder / "matrix.yaml").write_text("enviroments: []")
    ran = project.call("repros", **PYTEST)
    assert (ran.status, "Traceback" in ran.output) == (4, False)
    assert "did you mean 'environments'?" in ran.output


def test_a_projects_short_timeout_does_not_cut_a_healthy_repro_off(project, torch_python):
    (project.folder / "pytest.ini").write_text("[pytest]\ntimeout = 0.5\n")
    project.add("slow", "ranks = 1\nfresh = true", "import time; time.sleep(1)")
    ran = project.call("repros", f"--repro-python={torch_python}", **PYTEST)
    assert (ran.status, "1 passed" in ran.output) == (0, True), ran.output
