import contextlib
import os
import sys
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from devtools.environments import built
from devtools.local_index import add_torch, add_wheel
from harness._agent.store import bound_socket
from harness._runner.executor import Executor
from tests.support import Project, attempt, attempt_in, quicker_copy

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# torch's threads spin as they wait, which can slow a step 100 times when tests share the cores.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"


@pytest.fixture(scope="session")
def torch_python(tmp_path_factory):
    """A real torch: $REPRO_TEST_PYTHON, else the `current` environment of matrix.yaml."""
    if given := os.environ.get("REPRO_TEST_PYTHON"):
        return given
    current = built(dependencies=["numpy"]).executable
    return str(quicker_copy(current, tmp_path_factory.mktemp("current")))


@pytest.fixture(scope="session")
def executor():
    with contextlib.closing(Executor(2)) as executor:
        yield executor


@pytest.fixture
def on_torch(executor, torch_python, tmp_path):
    """Make one attempt with real torch, on warm ranks unless `fresh=True`."""
    return lambda *args, fresh=False: attempt(executor, torch_python, tmp_path, *args, fresh=fresh)


@pytest.fixture
def on_python(tmp_path):
    """Make one attempt at a script that needs no torch."""
    return lambda *args: attempt_in(sys.executable, tmp_path, *args, fresh=True)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def local_index(tmp_path, torch_python, monkeypatch):
    """Make uv install from a folder that offers the real torch and the package `extra`."""
    release = add_torch(tmp_path / "index", torch_python)
    add_torch(tmp_path / "index", torch_python, "99.0.0.dev1")
    add_wheel(tmp_path / "index", "extra", "1.0", {"extra.py": ""})
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", (tmp_path / "index").as_uri())
    return SimpleNamespace(index=tmp_path / "index", release=release, python=torch_python)


@pytest.fixture
def unused_port():
    with bound_socket(0) as reserved:
        yield reserved.getsockname()[1]
