"""Many single attempts, half of them under load. Exits 1 on a wrong outcome or a leak.

Nothing is retried here, so this is stricter than a run, which confirms what it sees.
"""

import argparse
import contextlib
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from devtools.environments import built
from harness._agent import linux
from harness._catalogue.header import Header, Symptom
from harness._launch.job import job_for
from harness._rules.outcome import Outcome
from harness._runner.executor import Executor

SCRIPTS = Path(__file__).parent / "scripts"
LOAD_PER_CORE = 4
MAX_LOAD_SECONDS = 3600
SPIN = f"import time\nend = time.time() + {MAX_LOAD_SECONDS}\nwhile time.time() < end: pass"


class Case(NamedTuple):
    name: str
    script: str
    args: tuple[str, ...]
    symptom: Symptom
    expected: Outcome


RAISES = Symptom(raises="RuntimeError", match="inconsistent tensor size", rank=1)
PEER_ERROR = Symptom(raises="RuntimeError", match="Connection (closed|reset) by peer")
CASES = [
    # With a hang that it would show if a slow rank were taken for a blocked one.
    Case("passing", "ddp_step.py", (), Symptom(hangs="."), "passes"),
    Case("raising", "fail.py", (), RAISES, "reproduces"),
    Case("crashing", "fail.py", ("--crash",), Symptom(signal="SIGSEGV", rank=1), "reproduces"),
    Case("collateral", "fail.py", ("--crash",), PEER_ERROR, "differs"),
    Case("hanging", "hang.py", (), Symptom(hangs="dist.recv", rank="all"), "reproduces"),
]


@contextlib.contextmanager
def cpu_load(processes: int) -> Iterator[None]:
    with contextlib.ExitStack() as owned:
        for _ in range(processes):
            # A session each, as a rank has, or the scheduler would share one slice among them.
            spinner = subprocess.Popen([sys.executable, "-c", SPIN], start_new_session=True)
            owned.enter_context(spinner)
            owned.callback(spinner.kill)
        yield


def fault_in(case: Case, python: str, executor: Executor) -> str | None:
    header = Header(title=case.name, symptom=(case.symptom,))
    job = replace(job_for(SCRIPTS / case.script, header), args=case.args)
    attempt = executor.attempt(python, job, header, fresh=False)
    if any("ddress already in use" in rank.output for rank in attempt.observation.ranks):
        return f"{case.name}: port clash"
    if attempt.outcome != case.expected:
        return f"{case.name}: {attempt.outcome}: {attempt.reason}"
    return None


def soak(python: str, attempts: int, cores: int) -> list[str]:
    faults: list[str] = []
    chosen = random.Random(0)
    with contextlib.closing(Executor(cores)) as executor:
        fault = partial(fault_in, python=python, executor=executor)
        for load in (0, LOAD_PER_CORE * cores):
            cases = chosen.choices(CASES, k=attempts // 2)
            began = time.perf_counter()
            with cpu_load(load), ThreadPoolExecutor(cores + 14) as pool:
                try:
                    faults += filter(None, pool.map(fault, cases))
                except KeyboardInterrupt:
                    executor.cancelled.set()
                    raise
            counts = dict(Counter(case.name for case in cases))
            print(f"{load} spinners: {counts} in {time.perf_counter() - began:.0f} s", flush=True)
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", help="an environment of matrix.yaml (default: current)")
    parser.add_argument("--attempts", type=int, default=2000)
    arguments = parser.parse_args()
    python = built(arguments.env).executable
    linux.adopt_orphans()  # So that a process left behind is still found below us.
    this = psutil.Process()
    descriptors = this.num_fds()
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["TMPDIR"] = tempfile.tempdir = temporary
        faults = soak(python, arguments.attempts, len(os.sched_getaffinity(0)))
        faults += [f"file left: {name}" for name in os.listdir(temporary)]
    faults += [f"process left: {child}" for child in this.children(recursive=True)]
    faults += ["descriptor left"] * (this.num_fds() - descriptors)
    for fault, count in Counter(faults).items():
        print(f"{count} x {fault}")
    print(f"{arguments.attempts} attempts, {len(faults)} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
