"""Helpers for writing repros and running the real command on them."""

import contextlib
import json
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from harness._catalogue.repro import ReproFile
from harness._launch.job import job_for
from harness._rules.attempts import Attempt
from harness._rules.diagnosis import diagnose
from harness._rules.records import Build, Record
from harness._runner.executor import Executor
from harness._store.ledger import Ledger
from tests.forked import call_forked, can_fork

REPRO = [sys.executable, "-m", "harness"]
PLATFORM = f"linux-{os.uname().machine}-cpu"
GLOO = """\
import ctypes, os, sys, time
import torch
import torch.distributed as dist
dist.init_process_group("gloo")
rank = dist.get_rank()
dist.barrier()
"""
PLAIN = "import ctypes, os, sys, time\nrank = int(os.environ['RANK'])\n"
# A line for a .pth file. Searching torch's objects for cycles is a third of a short script's time.
SELDOM_COLLECTING = "import atexit, gc; gc.set_threshold(1_000_000); atexit.register(gc.freeze)"
WRONG_RESULT = 'symptom = {raises = "AssertionError", match = "wrong result"}'


def source(keys="", *code, dependencies=""):
    lines = [dependencies, "[tool.repro]", 'title = "a test"', *textwrap.dedent(keys).splitlines()]
    header = "".join(f"# {line}\n" for line in lines if line)
    return f"# /// script\n{header}# ///\n" + "\n".join(map(textwrap.dedent, code)) + "\n"


@dataclass(frozen=True)
class Attempted(Attempt):
    @property
    def ranks(self):
        return self.observation.ranks

    @property
    def ends(self):
        return [rank.end for rank in self.ranks]

    @property
    def diagnosis(self):
        return diagnose(self.observation)


def attempt(executor, python, folder, keys, *code, fresh):
    path = folder / "train.py"
    path.write_text(source(keys, *code))
    header = ReproFile(path, folder).read_header()
    return Attempted(
        **vars(executor.attempt(str(python), job_for(path, header), header, fresh=fresh))
    )


def attempt_in(python, folder, keys, *code, fresh):
    """Make one attempt with an executor of its own."""
    with contextlib.closing(Executor(2)) as executor:
        return attempt(executor, python, folder, keys, *code, fresh=fresh)


class Ran(NamedTuple):
    status: int
    output: str
    results: list

    def __getitem__(self, key):
        repro, environment = key if isinstance(key, tuple) else (key, None)
        (found,) = (
            r
            for r in self.results
            if r["repro"] == repro and environment in (None, r["environment"])
        )
        return found

    def answer(self, key):
        return tuple(self[key][field] for field in ("outcome", "verdict", "change"))


class Project:
    """A user's folder, with a catalogue in `repros`."""

    def __init__(self, folder):
        self.folder = folder
        self.catalogue = folder / "repros"
        self.ledger = Ledger(self.catalogue / "ledger")
        self.ledger.folder.mkdir(parents=True)

    def add(self, name, keys="", *code, dependencies=""):
        path = self.catalogue / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source(keys, *code, dependencies=dependencies))
        return path

    def seen(self, name, environment, outcome, build=None, **fields):
        """Put in the ledger what an earlier run would have."""
        record = {
            "build": build or Build(torch=environment, python="3.11.0"),
            "hits": int(outcome == "reproduces"),
            "attempts": 1,
            "fingerprint": ReproFile(self.catalogue / f"{name}.py", self.catalogue)
            .read()
            .fingerprint,
            **fields,
        }
        self.ledger.record(PLATFORM, environment, {name: Record(outcome=outcome, **record)})

    @contextlib.contextmanager
    def start(self, *arguments, command=REPRO):
        process = psutil.Popen(
            [*command, *map(str, arguments)],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        with process:
            try:
                yield process
            finally:  # A failed test must not wait for a run that never ends.
                if process.poll() is None:
                    process.kill()

    def call(self, *arguments, **options):
        if can_fork() and not options:
            return Ran(*call_forked(list(map(str, arguments)), self.folder), [])
        with self.start(*arguments, **options) as process:
            output, _ = process.communicate()
        return Ran(process.returncode, output, [])

    def run(self, *arguments, **options):
        results = self.folder / "results.json"
        results.unlink(missing_ok=True)
        ran = self.call("run", f"--json={results}", *arguments, **options)
        assert results.exists(), ran.output
        return ran._replace(results=json.loads(results.read_text())["results"])


def site_packages(python):
    return next(Path(python).parent.parent.glob("lib/python3*/site-packages"))


def venv_beside(python, folder):
    """Another interpreter that imports the same real torch."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    real = f"{site_packages(python)}\n{SELDOM_COLLECTING}"
    (site_packages(folder / "bin" / "python") / "real.pth").write_text(real)
    return folder / "bin" / "python"


def quicker_copy(python, folder):
    """An interpreter with links to every package of another, which imports them sooner."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    copy = folder / "bin" / "python"
    for entry in site_packages(python).iterdir():
        (site_packages(copy) / entry.name).symlink_to(entry)
    (site_packages(copy) / "quicker.pth").write_text(SELDOM_COLLECTING)
    return copy


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return value


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
