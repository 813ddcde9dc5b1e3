"""`repro init`."""

import sys

import yaml

from devtools.local_index import add_wheel
from harness._authoring.repository import WORKFLOW, starting_files
from harness._pipeline.matrix import load_matrix
from tests.scale_support import FRESH
from tests.support import Project, venv_beside


def test_a_new_repository_runs_with_nox_alone(tmp_path, torch_python):
    team = Project(tmp_path / "team")
    old, new = (venv_beside(torch_python, tmp_path / name) for name in ("a #b", "new"))
    started = team.call("init", f"--current={old}", f"--candidate={new}")
    assert started.status == 0 and "needs a self-hosted runner" in started.output
    assert "import harness" not in (team.folder / "noxfile.py").read_text()
    assert "the ledger answers" in team.call("upgrade", "2.13", "2.16", "--offline").output
    team.add(
        "ours/canary", FRESH, f"import sys\nassert sys.executable != {str(new)!r}, 'wrong result'"
    )

    nox = {"command": [sys.executable, "-m", "nox", "--no-venv", "--no-install"]}
    ran = team.call("--", "-k", "ours/", **nox)
    assert ran.status == 1, ran.output
    assert "Upgrade from prod" in ran.output and "ours/canary" in ran.output
    workflow = yaml.safe_load((team.folder / ".github/workflows/nightly.yml").read_text())
    assert "nox -s nightly" in [step.get("run") for step in workflow["jobs"]["nightly"]["steps"]]
    assert workflow["jobs"]["nightly"]["runs-on"] == "self-hosted"
    assert "UV_TORCH_BACKEND" not in workflow["env"]


def test_a_new_pin_of_the_same_version_takes_effect(project):
    for pin in ("first", "second"):
        files = {
            "pinned.py": f"def main(): print('ran the {pin} pin')",
            "pinned-0.1.0.dist-info/entry_points.txt": "[console_scripts]\nrepro = pinned:main",
        }
        add_wheel(project.folder / pin, "pinned", "0.1.0", files)
        (wheel,) = (project.folder / pin).rglob("*.whl")
        noxfile = starting_files("old", "new", str(wheel))["noxfile.py"]
        (project.folder / "noxfile.py").write_text(noxfile)
        assert f"ran the {pin} pin" in project.call(command=[sys.executable, "-m", "nox"]).output


def test_files_that_exist_are_kept(project):
    (project.folder / "noxfile.py").write_text("ours")
    ran = project.call("init", "--current=2.10")
    assert (ran.status, (project.folder / "noxfile.py").read_text()) == (0, "ours")
    assert "Kept noxfile.py" in ran.output
    workflow = yaml.safe_load((project.folder / WORKFLOW).read_text())
    assert workflow["jobs"]["nightly"]["runs-on"] == "ubuntu-latest"
    assert workflow["env"]["UV_TORCH_BACKEND"] == "cpu" and "runs CPU builds" in ran.output
    matrix = load_matrix(project.folder / "matrix.yaml")
    assert (matrix.current, matrix.candidates) == ("2.10.0", ("latest",))


def test_a_side_that_is_no_torch_writes_nothing(project):
    ran = project.call("init", "--current=nowhere/python")
    assert ran.status == 2 and not (project.folder / "matrix.yaml").exists()
