"""What the tests of several commands share."""

import json

from devtools.local_index import add_wheel
from tests.support import site_packages

RELABEL = """\
import importlib.util, sys
spec = importlib.util.spec_from_file_location("torch.version", "{real}/torch/version.py")
sys.modules[spec.name] = version = importlib.util.module_from_spec(spec)
spec.loader.exec_module(version)
version.__version__ = "{release}"
state = "{state}"
"""


def upgrade(project, *arguments):
    file = project.folder / "upgrade.json"
    file.unlink(missing_ok=True)
    ran = project.call("upgrade", f"--json={file}", *arguments)
    document = json.loads(file.read_text()) if file.exists() else {}
    return ran._replace(results=document.get("results")), document.get("upgrade")


def offer_releases(folder, python, monkeypatch, states):
    """Make uv install from an index whose releases are all this interpreter's real torch.

    `states` maps each release to the text that `relabel.state` holds there.
    """
    real = site_packages(python)
    for release, state in states.items():
        files = {
            "real.pth": f"{real}\nimport relabel",
            "relabel.py": RELABEL.format(real=real, release=release, state=state),
        }
        add_wheel(folder / "index", "torch", release, files)
    for name in ("numpy", "packaging"):
        add_wheel(folder / "index", name, "1.0", {})
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
    monkeypatch.setenv("UV_DEFAULT_INDEX", (folder / "index").as_uri())
