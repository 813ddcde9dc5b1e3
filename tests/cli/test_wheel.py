"""The `repro` command, installed from the wheel."""

import subprocess
import sys

from devtools.environments import PROJECT
from tests.support import (
    Project,
)


def test_the_wheel_runs_its_catalogue_outside_the_checkout(tmp_path, torch_python):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "build", "--out-dir", tmp_path, PROJECT], check=True)
    subprocess.run([*uv, "venv", "--python", sys.executable, tmp_path / "venv"], check=True)
    wheel = next(tmp_path.glob("*.whl"))
    subprocess.run([*uv, "pip", "install", "--python", tmp_path / "venv", wheel], check=True)
    installed = {path.name for path in tmp_path.glob("venv/lib/*/site-packages/*")}
    assert "harness" in installed and not installed & {"repros", "tests", "devtools", "torch"}

    user = Project(tmp_path / "user")
    user.ledger.folder.rmdir()
    user.catalogue.rmdir()
    repro = {"command": [tmp_path / "venv/bin/repro"]}
    ran = user.run(f"--python={torch_python}", "-k", "gloo/broadcast_strided", **repro)
    assert (ran.status, ran["gloo/broadcast_strided"]["outcome"]) == (0, "reproduces")
    assert "Outcomes on linux-x86_64-cpu" in user.call("show", "gather_strided", **repro).output
