"""An installed torch whose source is to be compared: where it is, and which names it has."""

import json
import subprocess
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from devtools.environments import PROJECT
from harness._base.errors import UsageError
from harness._base.versions import release_of, torch_version
from harness._environments.builder import Builder
from harness._environments.interpreter import locate
from harness._environments.targets import with_torch
from harness._pipeline.matrix import MATRIX_FILE, load_matrix

_MISSING_NAMES = Path(__file__).parent / "scripts" / "missing_names.py"
_WHERE = """\
import importlib.metadata, importlib.util
print(importlib.metadata.version("torch"), importlib.util.find_spec("torch").origin)
"""


@dataclass(frozen=True)
class Torch:
    python: str
    release: Version
    package: Path

    def missing(self, names: Collection[str]) -> set[str]:
        """Return those of the dotted names that cannot be imported."""
        if not names:
            return set()
        with tempfile.TemporaryDirectory() as folder:
            asked, answer = Path(folder, "names.json"), Path(folder, "answer.json")
            asked.write_text(json.dumps(sorted(names)))
            _run(self.python, str(_MISSING_NAMES), str(asked), str(answer))
            return set(json.loads(answer.read_text()))


def find_torch(text: str) -> Torch:
    """Return the torch of a version or an interpreter. A version is built only if it is not yet."""
    python = _python_of(text)
    version, _, origin = _run(python, "-c", _WHERE).splitlines()[-1].partition(" ")
    return Torch(python, release_of(version), Path(origin).parent)


def _python_of(text: str) -> str:
    try:
        version = torch_version(text)
    except ValueError:
        if python := locate(text):
            return python
        raise UsageError(f"'{text}' is not a torch version or an interpreter") from None
    builder = Builder(with_torch(version, load_matrix(PROJECT / MATRIX_FILE)))
    if not builder.is_built:
        builder.provide(())
    return str(builder.folder / "bin" / "python")


def _run(python: str, *arguments: str) -> str:
    done = subprocess.run(
        [python, "-I", "-B", *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if done.returncode:
        why = done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"
        raise UsageError(f"{python} cannot run torch ({why}); give a torch version instead")
    return done.stdout
