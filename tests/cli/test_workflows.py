"""The nightly workflow's steps, each job in a new checkout. File copies replace the actions."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from devtools.environments import PROJECT
from tests.scale_support import add_flips, install_extra
from tests.support import venv_beside

WORKFLOWS = {
    path.stem: yaml.safe_load(path.read_text()) for path in PROJECT.glob(".github/workflows/*.yml")
}


def copy(source, target):
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    elif source.exists():
        target.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)


def run_job(name, checkout, store, environment=""):
    """Run a job's steps, and return its exit status, outputs and summary."""
    workflow = WORKFLOWS["nightly"]
    folder = Path(tempfile.mkdtemp(dir=store))
    output, summary = folder / "output", folder / "summary"
    output.touch()
    summary.touch()
    files = {"GITHUB_OUTPUT": str(output), "GITHUB_STEP_SUMMARY": str(summary)}
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])

    def outputs():
        return dict(line.split("=", 1) for line in output.read_text().splitlines())

    def filled(table):
        known = {"matrix.environment": environment, "env.STATE": workflow["env"]["STATE"]}
        known |= {f"steps.merge.outputs.{key}": value for key, value in outputs().items()}
        return {
            key: re.sub(r"\$\{\{ (\S+) }}", lambda found: known.get(found[1], ""), str(value))
            for key, value in table.items()
        }

    for step in workflow["jobs"][name]["steps"]:
        action, given = step.get("uses", "").partition("@")[0], filled(step.get("with", {}))
        if action == "actions/checkout":
            copy(checkout, folder)
        elif action.startswith("actions/cache"):
            for kept in given["path"].split():
                ends = [store / "cache" / kept, folder / kept]
                copy(*(ends if action.endswith("restore") else reversed(ends)))
        elif action == "actions/upload-artifact":
            copy(folder / given["path"], store / "artifacts" / given["name"])
        elif action == "actions/download-artifact":
            for artifact in store.glob(f"artifacts/{given['pattern']}"):
                copy(artifact, folder / given["path"] / artifact.name)
        elif not action and step["run"] != "pip install .":
            env = {**os.environ, **workflow["env"], **filled(step.get("env", {})), **files}
            command = ["bash", "-e", "-c", step["run"]]
            if status := subprocess.call(command, cwd=folder, env={**env, "PATH": path}):
                return status, outputs(), summary.read_text()
    return 0, outputs(), summary.read_text()


def test_two_nights_and_then_a_job_that_is_lost(project, torch_python, tmp_path_factory):
    store = tmp_path_factory.mktemp("github")
    python = venv_beside(torch_python, store / "prod")
    listed = f"environments:\n- {{name: prod, interpreter: {python}, groups: nightly}}\n"
    (project.folder / "matrix.yaml").write_text(listed)
    add_flips(project)

    def night(version):
        install_extra(python, version)
        shutil.rmtree(store / "artifacts", ignore_errors=True)
        for name in json.loads(run_job("plan", project.folder, store)[1]["environments"]):
            assert run_job("run", project.folder, store, name)[0] == 0
        return run_job("report", project.folder, store)

    assert night(1)[0] == 0
    status, _, summary = night(2)
    assert status == 1 and "1 worse, 1 better" in summary
    assert (store / "artifacts" / "report" / "report.html").exists()

    (project.folder / "matrix.yaml").write_text(listed + "- {torch: 2.6, groups: nightly}")
    status, _, summary = run_job("report", project.folder, store)
    assert status == 3 and "2 missing" in summary and "1 worse" not in summary


def test_workflows_only_read_and_put_no_expression_in_a_script():
    assert set(WORKFLOWS) == {"nightly", "tests"}
    for workflow in WORKFLOWS.values():
        assert workflow["permissions"] == {"contents": "read"}
        for job in workflow["jobs"].values():
            assert "permissions" not in job
            assert not any("${{" in step.get("run", "") for step in job["steps"])
