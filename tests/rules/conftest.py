import subprocess

import pytest


@pytest.fixture(autouse=True, scope="package")
def no_processes():
    """Keep these tests quick: none may start a process, and so none can use torch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(subprocess, "Popen")
        yield
