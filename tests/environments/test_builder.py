"""Building environments with real uv, from a local index whose wheels lead to the real torch."""

import shutil
import threading
from types import SimpleNamespace

import pytest

from harness._base.errors import BrokenEnvironment
from harness._environments.builder import Builder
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
