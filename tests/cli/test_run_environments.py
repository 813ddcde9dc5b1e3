"""`repro run` over several environments, and with ones that are broken or freed."""

import subprocess
import sys

from harness._environments.builder import built_environments
from tests.cli.support import offer_releases
from tests.support import (
    PLATFORM,
    WRONG_RESULT,
    site_packages,
    venv_beside,
)


def test_a_failed_install_does_not_stop_the_others_and_all_are_freed(local_index, project):
    (project.folder / "matrix.yaml").write_text(
        "environments:\n- {torch: 0.9}\n"
        f"- {{torch: {local_index.release}, python: {local_index.python}}}"
    )
    project.add("a", "", "pass")
    project.add("b", "", "pass")
    ran = project.run("--group=default", "--free")
    assert (ran.status, ran["a", "0.9.0"]["outcome"]) == (3, "error")
    assert ran["a", local_index.release]["outcome"] == "passes"
    assert ran.output.count("environment 0.9.0 will not install") == 1
    assert not built_environments()


def test_steps_of_a_run_compare_a_candidate_with_current(project, torch_python):
    newer = site_packages(venv_beside(torch_python, project.folder / "next")) / "numpy-9.dist-info"
    newer.mkdir()
    (newer / "METADATA").write_text("Name: numpy\nVersion: 9\n")
    (project.folder / "matrix.yaml").write_text(
        f"current: now\nenvironments:\n- {{name: now, interpreter: {torch_python}}}\n"
        "- {name: next, interpreter: next/bin/python, candidate: true}"
    )
    is_next = "import sys\nis_next = sys.prefix.endswith('next')"
    project.add("breaks", WRONG_RESULT, is_next, "assert not is_next, 'wrong result'")
    needs_numpy = {"dependencies": 'dependencies = ["numpy"]'}  # Or both are the same build.
    project.add("mends", WRONG_RESULT, is_next, "assert is_next, 'wrong result'", **needs_numpy)
    assert project.run("--env=now", "--step-of=both").status == 0
    ran = project.run("--env=next", "--step-of=both")
    changes = [ran[name, "next"]["change"] for name in ("breaks", "mends")]
    assert (ran.status, changes) == (1, ["worse", "better"])
    report = project.call("report").output
    assert "Worse: breaks 1, fixes 1" in report and "Upgrade from now (torch" in report
    assert not list(project.ledger.folder.iterdir())


def test_an_interpreter_without_torch_gives_one_message_and_no_verdict(project):
    subprocess.run(
        [sys.executable, "-m", "venv", "--without-pip", project.folder / "bare"], check=True
    )
    for name in ("a", "b"):
        project.add(name, WRONG_RESULT, "pass")
        project.seen(name, "1.0.0", "reproduces")
    ran = project.run("--python=bare/bin/python", "--record")
    assert (ran.status, ran.answer("a")) == (3, ("error", "error", "missing"))
    assert ran.output.count("No module named 'torch'") == 1
    assert list(project.ledger.read()[PLATFORM]) == ["1.0.0"]


def test_a_flip_whose_older_side_has_been_freed_is_missing(project, torch_python, monkeypatch):
    states = {"2.0.0": "bad", "2.0.1": "skipped", "2.1.0": "good"}
    offer_releases(project.folder, torch_python, monkeypatch, states)
    # Only an assignment precedes `import torch`, so 2.0.0 runs it on warm ranks alone before it is
    # freed. The early exit saves importing torch in the fresh attempts of 2.1.0.
    code = """
        import sys
        _ = sys.modules["relabel"].state == "good" and sys.exit()
        import torch
        assert False, "wrong result"
    """
    needs = 'dependencies = ["torch!=2.0.1"]'
    project.add("bug", f"ranks = 1\n{WRONG_RESULT}", code, dependencies=needs)
    ran = project.run(*(f"--torch={release}" for release in states), "--free", "--record")

    assert ran.status == 3, ran.output
    assert ran.answer(("bug", "2.0.0")) == ("error", "error", "missing")
    assert "could not be confirmed" in ran["bug", "2.0.0"]["reason"]
    assert ran["bug", "2.0.1"]["outcome"] == "skipped"
    assert ran.answer(("bug", "2.1.0")) == ("error", "error", "missing")
    assert not built_environments()
    # With both sides in the ledger, the next report would call the unconfirmed flip a fix.
    assert not {"2.0.0", "2.1.0"} <= project.ledger.read()[PLATFORM].keys()
