"""Reading a small project for one repro's triggers."""

import textwrap
from pathlib import Path

from harness._catalogue.repro import ReproFile
from harness._code.files import find_files
from harness._code.review import Code, Installed
from tests.support import source


def write(folder, files):
    for name, text in ({"train.py": files} if isinstance(files, str) else files).items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    return folder


def findings(folder, trigger, files, *, keys="", to="2.16.0", paths=None):
    """Return what is found in these files, with no interpreter to ask."""
    script = folder / "r.py"
    script.write_text(source(f"trigger = {{{trigger}}}\n{keys}" if trigger else keys))
    code = Code(
        find_files(paths or [write(folder / "team", files)]), [ReproFile(script, folder).read()]
    )
    return code.review(Installed("old", "2.0.1", None), Installed("new", to, None))


def certainty(*arguments, **options):
    touch = findings(*arguments, **options).touches.get("r")
    return touch and touch.certainty


def places(found):
    return [str(site._replace(file=Path(site.file).name)) for site in found.sites]
