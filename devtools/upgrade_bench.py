"""`repro upgrade` beside the last release of this project, both on that release's catalogue."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from devtools.environments import MATRIX, PROJECT
from devtools.timing import REPRO, Figure
from harness._base.errors import FINE, NO_ANSWER, PROBLEM
from harness._store.ledger import Ledger

_RELEASED = "7814c5c"
_TIMES_LARGER = 4
_SMALL_FILE = """\
import torch

model = torch.nn.Linear(4, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
model(torch.randn(8, 4)).clamp(min=0).mean().backward()
optimizer.step()
"""


def measure_offline(samples: int) -> list[Figure]:
    """Print the seconds of an answer from the ledger, and return the figures."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        released = _unpack_release(folder)
        catalogue = released / "repros"

        def seconds(code: Path, path: Path) -> float:
            # The first run fills the caches, so the quickest is that of a second pull request.
            return min(_seconds(code, folder, str(path), "--offline") for _ in range(samples + 1))

        before, ours = seconds(released, catalogue), seconds(PROJECT, catalogue)
        one = seconds(PROJECT, catalogue / "tensor/qr_removed.py")
        larger = seconds(PROJECT, _repeated(catalogue, folder / "larger"))
    print(f"--offline: {ours:.2f} s, and {before:.2f} s at {_RELEASED}")
    print(f"for one repro {one:.2f} s, and for {_TIMES_LARGER} catalogues {larger:.2f} s")
    growth = (larger - one) / (ours - one) / _TIMES_LARGER
    return [
        Figure(f"--offline, times faster than {_RELEASED}", before / ours, ">", 3),
        Figure("a repro's cost in the larger catalogue, times", growth, "<", 1.3),
    ]


def measure_live() -> list[Figure]:
    """Print the seconds of a live answer about one small file, and return the figure."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        released = _unpack_release(folder)
        (folder / "train.py").write_text(_SMALL_FILE)
        arguments = str(released / "repros"), "--for=train.py"
        _seconds(PROJECT, folder, *arguments)  # Installing is not timed.
        ours, before = (_seconds(code, folder, *arguments) for code in (PROJECT, released))
    print(f"--for on one small file: {ours:.1f} s, and {before:.1f} s at {_RELEASED}")
    return [Figure(f"a live --for, times faster than {_RELEASED}", before / ours, ">", 10)]


def _unpack_release(folder: Path) -> Path:
    archive = subprocess.check_output(["git", "archive", _RELEASED], cwd=PROJECT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(released := folder / "released", filter="data")
    compiling = [sys.executable, "-m", "compileall", "-q", str(released / "harness")]
    subprocess.run(compiling, check=True)
    return released


def _repeated(catalogue: Path, target: Path) -> Path:
    """Return a catalogue that has each repro several times, with its records."""
    copies = [f"copy{number}" for number in range(_TIMES_LARGER)]
    for copy in copies:
        shutil.copytree(catalogue, target / copy, ignore=shutil.ignore_patterns("ledger"))
    for platform, environments in Ledger(catalogue / "ledger").read().items():
        for environment, records in environments.items():
            renamed = {f"{copy}/{name}": each for copy in copies for name, each in records.items()}
            Ledger(target / "ledger").record(platform, environment, renamed)
    return target


def _seconds(code: Path, folder: Path, *arguments: str) -> float:
    command = [*REPRO, "upgrade", "2.13.0", "2.16.0", f"--matrix={MATRIX}", *arguments]
    began, env = time.perf_counter(), {**os.environ, "PYTHONPATH": str(code)}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode not in (FINE, PROBLEM, NO_ANSWER) or "Upgrade from" not in done.stdout:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - began
