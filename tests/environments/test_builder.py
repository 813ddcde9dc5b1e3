"""Building environments with real uv, from a local index whose wheels lead to the real torch."""

import shutil
import sys
import threading
from types import SimpleNamespace

import pytest

from devtools.environments import PROJECT
from harness._base.errors import BrokenEnvironment
from harness._environments.builder import Builder, built_environments
from harness._environments.matrix import Environment


def builder(said, **fields):
    return Builder(Environment(**fields), cancelled=threading.Event(), announce=said.append)


def test_an_environment_is_reused_and_survives_an_impossible_dependency(local_index):
    said = []
    for dependencies in (["torch>=99"], ["extra", "extra>5"]):
        built = builder(said, torch=local_index.release, python=local_index.python).provide(
            dependencies
        )
    assert built.packages["extra"] == "1.0"
    assert [line.split()[0] for line in said] == ["installing", "extra>5"]


def test_the_torch_that_is_imported_is_checked(local_index):
    with pytest.raises(BrokenEnvironment, match=f"it imports torch {local_index.release}"):
        builder([], torch="99.0.0.dev1", python=local_index.python).provide([])


def test_a_named_index_with_prereleases(local_index, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", (local_index.index / "extra").as_uri())
    fields = {"torch": "latest", "index": local_index.index.as_uri(), "prerelease": True}
    built = builder([], name="nightly", python=local_index.python, **fields).provide([])
    assert built.packages["torch"] == "99.0.0.dev1"


def test_a_full_disk_is_refused_before_the_download(local_index, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**9))
    with pytest.raises(BrokenEnvironment, match=r"needs \d GB .* 1.0 GB are free"):
        builder([], torch=local_index.release).provide([])


def test_one_that_will_not_install_leaves_the_others_to_run_and_all_are_freed(local_index, project):
    (project.folder / "matrix.yaml").write_text(
        f"environments:\n- {{torch: 0.9}}\n- {{torch: {local_index.release}, python: {local_index.python}}}"
    )
    project.add("a", "", "pass")
    project.add("b", "", "pass")
    ran = project.run("--group=default", "--free")
    assert (ran.status, ran["a", "0.9.0"]["outcome"]) == (3, "error")
    assert ran["a", local_index.release]["outcome"] == "passes"
    assert ran.output.count("environment 0.9.0 will not install") == 1
    assert not built_environments()


def test_envs_lists_and_removes(local_index, project):
    builder([], torch=local_index.release, python=local_index.python).provide([])
    assert project.call("envs").output.startswith(local_index.release)
    assert project.call("envs", "--remove", local_index.release).status == 0
    assert not built_environments()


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
    assert ran.output.count("no such interpreter") == ran.output.count("1 ran, 0 skipped") == 1
    assert "repro(good): success" in ran.output and "2.10.0" not in ran.output
    mistyped = project.call("-s", "repro", "--", "--recrod", **nox)
    assert (mistyped.status, mistyped.output.count("No such option")) == (1, 1)
