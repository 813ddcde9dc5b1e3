"""The files that `repro init` starts a team's repository with."""

import json
import threading
from importlib import metadata
from importlib.resources import files
from string import Template

from harness._base.errors import BrokenEnvironment
from harness._base.versions import release_of
from harness._catalogue.discovery import bundled_catalogue
from harness._catalogue.repro import LEDGER_FOLDER
from harness._environments.interpreter import probe
from harness._environments.matrix import Environment

_PACKAGE = "torch-repro-harness"
WORKFLOW = ".github/workflows/nightly.yml"
_ON_A_HOSTED_RUNNER = {
    "runner": "ubuntu-latest",
    "torch_backend": (
        "  UV_TORCH_BACKEND: cpu # Two CUDA builds may not fit on a hosted runner's disk.\n"
    ),
}
_ON_THE_TEAMS_RUNNER = {
    "runner": "self-hosted # It must have each interpreter that matrix.yaml names.",
    "torch_backend": "",
}


def starting_files(
    current: Environment | str, candidate: Environment | str, requirement: str
) -> dict[str, str]:
    """Return each file's text, by its path. A side that is a string is an interpreter."""
    values = {
        "current_name": json.dumps(_name(current, "prod")),
        "current": _entry(current, "prod"),
        "candidate": _entry(candidate, "next"),
        "requirement": json.dumps(requirement),
        **(_ON_THE_TEAMS_RUNNER if _interpreters(current, candidate) else _ON_A_HOSTED_RUNNER),
    }
    templates = {
        "matrix.yaml": "matrix.yaml.txt",
        "noxfile.py": "noxfile.py.txt",
        WORKFLOW: "nightly.yml.txt",
    }
    folder = files("harness._authoring") / "templates"
    texts = {path: (folder / name).read_text("utf-8") for path, name in templates.items()}
    filled = {path: Template(text).safe_substitute(values) for path, text in texts.items()}
    return {**filled, f"repros/{LEDGER_FOLDER}/.gitkeep": ""}


def where_the_workflow_runs(current: Environment | str, candidate: Environment | str) -> str:
    if interpreters := _interpreters(current, candidate):
        return f"The workflow needs a self-hosted runner that has {' and '.join(interpreters)}."
    return (
        "The workflow runs CPU builds of torch on GitHub's runner. For GPUs, change its runs-on "
        "and remove UV_TORCH_BACKEND."
    )


def _interpreters(*sides: Environment | str) -> list[str]:
    return [side for side in sides if isinstance(side, str)]


def _name(side: Environment | str, for_an_interpreter: str) -> str:
    return for_an_interpreter if isinstance(side, str) else side.name


def _entry(side: Environment | str, for_an_interpreter: str) -> str:
    key, value = ("interpreter", side) if isinstance(side, str) else ("torch", side.torch)
    name = json.dumps(_name(side, for_an_interpreter))
    return f"name: {name}\n    {key}: {json.dumps(value, ensure_ascii=False)}"


def default_current() -> tuple[str, str]:
    """Return the release to start from, and how it was chosen."""
    try:
        return str(release_of(probe("python", threading.Event()).torch)), ", as in 'python'"
    except BrokenEnvironment:
        recorded = bundled_catalogue().glob(f"{LEDGER_FOLDER}/*-cpu/[0-9]*.json")
        releases = sorted({release_of(path.stem) for path in recorded})
        return str(releases[-2]), ", which is a guess, since 'python' has no torch"


def harness_requirement() -> str:
    """Return the requirement that installs this harness: by its URL if known, else by version."""
    installed = metadata.distribution(_PACKAGE)
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"{_PACKAGE} @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"{_PACKAGE} @ {origin['url']}" if origin else f"{_PACKAGE}=={installed.version}"
