"""`repro upgrade --offline --for` on a million lines, against `ast.parse` of the same files.

The lines are torch's own source, as real code that is at hand and uses torch on most of its lines.
Both run on one core, so they are timed in CPU seconds, which other work hardly changes.
"""

import ast
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

from devtools.environments import PROJECT, built
from devtools.timing import REPRO, Figure
from harness._base.errors import FINE, NO_ANSWER, PROBLEM

_LINES = 1_000_000


def measure(environment: str | None) -> list[Figure]:
    """Print the seconds for a quarter of the lines and for all, and return the figures."""
    prefix = Path(built(environment).executable).parents[1]
    source = next(prefix.glob("lib/python*/site-packages/torch"))
    seconds = {}
    for lines in (1, _LINES // 4, _LINES):
        with tempfile.TemporaryDirectory() as folder:
            files = list(_copy(source, Path(folder, "team"), lines))
            ours, parsing = _seconds_to_answer(Path(folder)), _seconds_to_parse(files)
        seconds[lines] = ours, parsing
        print(f"{lines:,} lines, {len(files)} files: ours {ours:.1f} s, ast.parse {parsing:.1f} s")
    print(f"peak {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f} MB")
    (start, _), (quarter, quarter_parsed), (whole, parsed) = seconds.values()
    growth = ((whole - start) / parsed) / ((quarter - start) / quarter_parsed)
    return [
        Figure("--for on a million lines, over ast.parse", whole / parsed, "<", 2),
        Figure("that ratio for all, over that for a quarter", growth, "<", 1.3),
    ]


def _copy(source: Path, target: Path, lines: int) -> Iterator[Path]:
    for file in sorted(source.rglob("*.py")):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        yield Path(shutil.copyfile(file, copy))
        if (lines := lines - file.read_bytes().count(b"\n")) <= 0:
            return
    sys.exit(f"{source} has too few lines")


def _seconds_to_answer(folder: Path) -> float:
    command = [*REPRO, "upgrade", "2.6.0", "2.16.0", str(PROJECT / "repros"), "--offline"]
    # With no environment built, no torch is imported to ask for the names that vanish.
    env = {**os.environ, "XDG_CACHE_HOME": str(folder)}
    began = _seconds_of_children()
    done = subprocess.run([*command, "--for=team"], cwd=folder, env=env, capture_output=True)
    if done.returncode not in (FINE, PROBLEM, NO_ANSWER) or b"Your code:" not in done.stdout:
        sys.exit(done.stderr.decode())
    return _seconds_of_children() - began


def _seconds_of_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _seconds_to_parse(files: list[Path]) -> float:
    began = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        for file in files:
            try:
                ast.parse(file.read_bytes())
            except SyntaxError:  # A few of torch's files are for a later Python.
                continue
    return time.process_time() - began
