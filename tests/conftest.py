import contextlib
import os
import sys
import threading

import pytest
from hypothesis import HealthCheck, settings

from devtools.environments import built
from harness._launch.launcher import Launcher
from harness._launch.slots import Slots
from tests.support import Project, attempt

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def torch_python():
    """A real torch: $REPRO_TEST_PYTHON, else the `current` environment of matrix.yaml."""
    return os.environ.get("REPRO_TEST_PYTHON") or built(dependencies=["numpy"]).executable


@contextlib.contextmanager
def launcher_for(python):
    cancelled = threading.Event()
    with contextlib.closing(Launcher(python, Slots(2, cancelled), cancelled)) as launcher:
        yield launcher


@pytest.fixture(scope="session")
def torch_launcher(torch_python):
    with launcher_for(torch_python) as launcher:
        yield launcher


@pytest.fixture
def on_torch(torch_launcher, tmp_path):
    """Make one attempt with real torch, on warm ranks unless `fresh=True`."""
    return lambda *args, fresh=False: attempt(torch_launcher, tmp_path, *args, fresh=fresh)


@pytest.fixture
def on_python(tmp_path):
    """Make one attempt at a script that needs no torch."""
    with launcher_for(sys.executable) as launcher:
        yield lambda *args: attempt(launcher, tmp_path, *args, fresh=True)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
