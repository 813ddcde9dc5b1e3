"""The `repro` sessions of noxfile.py."""

import shutil
import sys

from uv import find_uv_bin

from devtools.environments import PROJECT


def test_nox_reports_once_even_if_an_environment_fails(project, torch_python):
    for name in ("noxfile.py", "pyproject.toml", "README.md"):
        shutil.copy(PROJECT / name, project.folder)
    shutil.copytree(PROJECT / "harness", project.folder / "harness")
    (project.folder / "matrix.yaml").write_text(
        "environments:\n- {name: broken, interpreter: absent/python, groups: default}\n"
        f"- {{name: good, interpreter: {torch_python}, groups: default}}\n- {{torch: 2.10}}"
    )
    project.add("a", "", "pass")
    project.add("b", "", "pass")
    nox = {"command": [sys.executable, "-m", "nox"]}
    assert "repro(2.10.0)" in project.call("-l", **nox).output
    ran = project.call("-s", "repro", "--", "-k", "a", **nox)
    assert ran.status == 1
    assert ran.output.count("no such interpreter") == ran.output.count("1 ran, 0 skipped") == 1, (
        ran.output
    )
    assert "repro(good): success" in ran.output and "2.10.0" not in ran.output
    mistyped = project.call("-s", "repro", "--", "--recrod", **nox)
    assert (mistyped.status, mistyped.output.count("No such option")) == (1, 1)


def test_an_old_nox_names_the_version_that_is_needed(project):
    old_nox = [find_uv_bin(), "tool", "run", "--python", sys.executable, "nox==2024.4.15"]
    ran = project.call("-f", PROJECT / "noxfile.py", "-l", command=old_nox)
    assert ran.status and ">=2026.10" in ran.output and "Traceback" not in ran.output
