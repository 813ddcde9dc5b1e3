"""What the tests of nights, shards and Slurm share."""

import json

from tests.support import WRONG_RESULT, site_packages, venv_beside

FRESH = WRONG_RESULT + "\nranks = 1\nfresh = true"  # No rank imports torch, so attempts are quick.


def two_environments(project, python, settings=""):
    """Set up `old` and a candidate, `new`, which breaks one repro and fixes another."""
    old, new = (venv_beside(python, project.folder / "envs" / name) for name in ("old", "new"))
    (project.folder / "matrix.yaml").write_text(
        f"current: old\nenvironments:\n- {{name: old, interpreter: {old}}}\n"
        f"- {{name: new, interpreter: {new}, candidate: true}}\n{settings}"
    )
    install_extra(old, 1)
    install_extra(new, 2)
    add_flips(project)
    project.add(
        "steady", FRESH, "import os\nassert 'BREAK_STEADY' not in os.environ, 'wrong result'"
    )


def install_extra(python, version):
    """Set the version of the package `extra`, which changes the build but not its torch."""
    info = site_packages(python) / "extra-0.dist-info"
    info.mkdir(exist_ok=True)
    (info / "METADATA").write_text(f"Name: extra\nVersion: {version}\n")


def add_flips(project):
    """Add a repro that fails only with version 1 of `extra`, and one that passes only with it."""
    for name, comparison in (("flips_to_failing", "=="), ("flips_back", "!=")):
        check = f"assert version('extra') {comparison} '1', 'wrong result'"
        project.add(
            name,
            FRESH,
            "from importlib.metadata import version",
            check,
            dependencies='dependencies = ["extra"]',
        )


def read(project, command, *arguments):
    """Like `Project.run`, for any command."""
    path = project.folder / f"{command}.json"
    path.unlink(missing_ok=True)
    ran = project.call(command, f"--json={path}", *arguments)
    assert path.exists(), ran.output
    return ran._replace(results=json.loads(path.read_text())["results"])


def answers(ran):
    fields = ("repro", "environment", "outcome", "verdict", "change", "hits", "fresh_attempts")
    return [tuple(result[field] for field in fields) for result in ran.results]
