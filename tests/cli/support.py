"""What the tests of several commands share."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

from devtools.local_index import add_wheel
from tests.support import SELDOM_COLLECTING, site_packages, venv_beside

RELABEL = """\
import importlib.util, sys
spec = importlib.util.spec_from_file_location("torch.version", "{real}/torch/version.py")
sys.modules[spec.name] = version = importlib.util.module_from_spec(spec)
spec.loader.exec_module(version)
version.__version__ = "{release}"
state = "{state}"
"""


def upgrade(project, old, new, *arguments, paths=None):
    """Run `repro upgrade`: by default on the project's repros alone, if it has any."""
    if paths is None:
        paths = ["repros"] if any(project.catalogue.rglob("*.py")) else []
    file = project.folder / "upgrade.json"
    file.unlink(missing_ok=True)
    ran = project.call("upgrade", old, new, *paths, f"--json={file}", *arguments)
    document = json.loads(file.read_text()) if file.exists() else {}
    return ran._replace(results=document.get("results")), document.get("upgrade")


def explore(project, *arguments):
    file = project.folder / "found.json"
    ran = project.call("explore", *arguments, "--seed=0", "--budget=280", f"--json={file}")
    assert file.exists(), ran.output
    return SimpleNamespace(status=ran.status, output=ran.output, **json.loads(file.read_text()))


def offer_releases(folder, python, monkeypatch, states):
    """Make uv install from an index whose releases are all this interpreter's real torch.

    `states` maps each release to the text that `relabel.state` holds there.
    """
    real = site_packages(python)
    for release, state in states.items():
        files = {
            "real.pth": f"{real}\nimport relabel\n{SELDOM_COLLECTING}",
            "relabel.py": RELABEL.format(real=real, release=release, state=state),
        }
        add_wheel(folder / "index", "torch", release, files)
    for name in ("numpy", "packaging"):
        add_wheel(folder / "index", name, "1.0", {})
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", (folder / "index").as_uri())


SIDE = "import os, sys\nfrom stack import side\n"
NEEDS_STACK = 'dependencies = ["stack"]'
ONE = "ranks = 1\n"
REMEDY = '\nremedy = {summary = "Work around it", args = ["--around"]}'
HANDOFF = 'ranks = 1\nhandoff = {write = ["write"], read = ["read"]}\n'
WRITE = "if 'read' not in sys.argv: open('file', 'w').write(side)"


def misreads(writer, reader):
    """Code that fails when one side reads what the other wrote."""
    handed = f"(open('file').read(), side) != {(writer, reader)} or '--around' in sys.argv"
    return f"if 'write' not in sys.argv: assert {handed}, 'wrong result'"


def make_sides(project, python):
    """Make the environments `old` and `new`. In each, `stack.side` is the environment's name."""
    for side, version in (("old", "1.0"), ("new", "2.0")):
        packages = site_packages(venv_beside(python, project.folder / side))
        (packages / "stack.py").write_text(f"side = '{side}'")
        (packages / f"stack-{version}.dist-info").mkdir()
        (packages / f"stack-{version}.dist-info/METADATA").write_text(
            f"Name: stack\nVersion: {version}\n"
        )


def old_to_new(project, python, *arguments, settings=""):
    make_sides(project, python)
    (project.folder / "matrix.yaml").write_text(
        "environments:\n- {name: old, interpreter: old/bin/python}\n"
        f"- {{name: new, interpreter: new/bin/python}}\n{settings}"
    )
    return upgrade(project, "old", "new", *arguments)


def counting(path):
    """Return code that sets `count` to the number of earlier attempts, on each side apart."""
    file = f"{str(path)!r} + globals().get('side', '')"
    return f"f = open({file}, 'a'); count = f.tell(); f.write('.'); f.close()"


def with_pytest(python):
    """Let an interpreter import our own pytest and xdist, and no other plugin of ours."""
    (folder := Path(python).parent.parent / "borrowed" / "site-packages").mkdir(parents=True)
    names = "pytest _pytest pluggy iniconfig packaging pygments py.py xdist execnet"
    names += " pytest-* pluggy-* pytest_xdist-*"
    for path in (
        each for name in names.split() for each in site_packages(sys.executable).glob(name)
    ):
        (folder / path.name).symlink_to(path)
    (site_packages(python) / "borrowed.pth").write_text(str(folder))
