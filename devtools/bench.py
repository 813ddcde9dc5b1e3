"""The harness against torchrun, MultiProcessTestCase and a bare fork. Exits 1 on a miss."""

import argparse
import contextlib
import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import psutil

from devtools.environments import PROJECT, built
from harness._agent.store import bound_socket
from harness._catalogue.repro import LEDGER_FOLDER
from harness._launch.surroundings import shared_env
from harness._store.ledger import Ledger

SCRIPTS = Path(__file__).parent / "scripts"
STEP = SCRIPTS / "ddp_step.py"
REPRO = [sys.executable, "-m", "harness"]
HANG_SYMPTOM = '# symptom = {hangs = "dist.recv", rank = "all"}\n'


class Timing(NamedTuple):
    seconds: float
    arrivals: list[float]  # When each result was written, in order.
    peak_mb: float

    def per_repro(self, first: int = 0, last: int = -1) -> float:
        """Return the mean seconds between results, which leaves out start-up."""
        span = self.arrivals[first:last]
        return (span[-1] - span[0]) / (len(span) - 1)


@contextlib.contextmanager
def catalogue(script: Path, count: int, ranks: int = 2, keys: str = "") -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        for index in range(count):
            header = f'# /// script\n# [tool.repro]\n# title = "{index}"\n# ranks = {ranks}\n'
            Path(folder, f"r{index}.py").write_text(f"{header}{keys}# ///\n{script.read_text()}")
        yield Path(folder)


def ours(python: str, folder: Path, *flags: str, outcome: str = "passes") -> Timing:
    began, peak = time.perf_counter(), 0.0
    command = [*REPRO, "run", ".", f"--python={python}", "--json=out.json", *flags]
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as controller:
        while controller.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, megabytes_of(controller))
                controller.wait(0.5)
    seconds = time.perf_counter() - began
    outcomes = {r["outcome"] for r in json.loads((folder / "out.json").read_text())["results"]}
    if outcomes != {outcome}:
        sys.exit(f"expected only '{outcome}', and got {outcomes}")
    arrivals = sorted(path.stat().st_mtime for path in folder.rglob("result.json"))
    return Timing(seconds, arrivals, peak)


def record_all(python: str, folder: Path) -> None:
    """Run one of the identical repros, and record them all as it did, so that they run warm."""
    command = [*REPRO, "run", "r0.py", f"--python={python}", "--record"]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    shutil.rmtree(folder / ".repro")
    ledger = Ledger(folder / LEDGER_FOLDER)
    for platform, environments in ledger.read().items():
        for name, records in environments.items():
            ledger.record(
                platform, name, {path.stem: records["r0"] for path in folder.glob("*.py")}
            )


def megabytes_of(controller: psutil.Process) -> float:
    """Return the harness's memory without the ranks'. Shared libraries count once."""
    keepers = [child for child in controller.children() if "keeper" in child.cmdline()]
    parents = [p for keeper in keepers for p in keeper.children() if "parent" in p.cmdline()]
    whole = [process.memory_info() for process in (controller, *keepers, *parents)]
    forked = [keeper for parent in parents for keeper in parent.children()]
    # A forked keeper has little private memory. It is slow to read, so one stands for all.
    own = len(forked) * forked[0].memory_full_info().uss if len(forked) > 8 else 0
    return float(sum(m.rss - m.shared for m in whole) + max(m.shared for m in whole) + own) / 1e6


def baseline(
    command: list[str], ranks: int, env: Mapping[str, str] | None = None
) -> tuple[float, str]:
    with bound_socket(0) as reserved, tempfile.TemporaryDirectory() as folder:
        address = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(reserved.getsockname()[1])}
        began = time.perf_counter()
        done = subprocess.run(
            [word.format(port=address["MASTER_PORT"]) for word in command],
            env={**shared_env(gpus=False), **address, **(env or {})},
            cwd=folder,
            capture_output=True,
            text=True,
            timeout=1800,
        )
    # Not by exit status: healthy ranks sometimes abort in teardown.
    if done.stdout.count("step done") < ranks:
        sys.exit(f"{command} did not finish the step:\n{done.stderr[-2000:]}")
    return time.perf_counter() - began, done.stdout


def torchrun(python: str, ranks: int) -> float:
    flags = [f"--nproc-per-node={ranks}", "--master-addr=127.0.0.1", "--master-port={port}"]
    return baseline([python, "-m", "torch.distributed.run", *flags, str(STEP)], ranks)[0]


def test_case(python: str, ranks: int) -> float:
    env = {"SCRIPT": str(STEP), "WORLD_SIZE": str(ranks)}
    return baseline([python, str(SCRIPTS / "torch_test_case.py")], ranks, env)[0]


def bare_fork(python: str, ranks: int, repeats: int) -> float:
    command = [python, str(SCRIPTS / "bare_fork.py"), str(STEP), str(ranks), str(repeats)]
    return float(baseline(command, ranks)[1].split()[-1])


def hang_latency(python: str) -> float:
    with catalogue(SCRIPTS / "hang.py", 1, keys=HANG_SYMPTOM) as folder:
        os.environ["BLOCKED_FILE"] = str(folder / "blocked")
        answered = ours(python, folder, outcome="reproduces").arrivals[0]
        return answered - float(Path(os.environ.pop("BLOCKED_FILE")).read_text())


def list_seconds() -> float:
    shipped = itertools.cycle(sorted(PROJECT.glob("repros/*/*.py")))
    with tempfile.TemporaryDirectory() as folder:
        for index in range(1000):
            shutil.copy(next(shipped), Path(folder, f"r{index}.py"))
        seconds = []
        for _ in range(5):
            began = time.perf_counter()
            subprocess.run([*REPRO, "list", folder], stdout=subprocess.DEVNULL, check=True)
            seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", help="an environment of matrix.yaml (default: current)")
    parser.add_argument("--ranks", type=int, nargs="*", default=[8, 32], help="besides 2")
    parser.add_argument("--samples", type=int, default=3, help="of each 2-rank baseline")
    arguments = parser.parse_args()
    interpreter = built(arguments.env, ["expecttest", "numpy"])
    python = interpreter.executable
    print(f"torch {interpreter.torch}, Python {interpreter.python}, {os.cpu_count()} cores\n")

    print("ranks  seconds for one more repro, one at a time, and the ratio to ours")
    measured = {}
    for ranks in (2, *arguments.ranks):
        count, samples = (40, arguments.samples) if ranks == 2 else (8, 1)
        with catalogue(STEP, count, ranks) as folder:
            if ranks > 2:  # Unrecorded, these would start on fresh ranks, at torchrun's speed.
                record_all(python, folder)
            serial = ours(python, folder, "-j1")
        others = {
            "bare fork": bare_fork(python, ranks, count),
            "torchrun": statistics.median(torchrun(python, ranks) for _ in range(samples)),
            "MultiProcessTestCase": statistics.median(
                test_case(python, ranks) for _ in range(samples)
            ),
        }
        measured[ranks] = (serial, others)
        each = serial.per_repro()
        columns = "".join(f"  {name} {s:.2f} ({s / each:.2f}x)" for name, s in others.items())
        print(f"{ranks:>5}  ours {each:.2f}{columns}", flush=True)

    with catalogue(STEP, 40) as folder:
        forty = ours(python, folder)
    with catalogue(STEP, 400) as folder:
        many = ours(python, folder)
    print(f"\n40 repros: {forty.seconds:.1f} s, {forty.peak_mb:.0f} MB")
    print(f"400 repros: {many.seconds:.1f} s, {many.peak_mb:.0f} MB\n")

    serial, others = measured[2]
    peak = max(timing.peak_mb for timing in (forty, many, *(t for t, _ in measured.values())))
    targets = [
        ("40 repros, times faster than torchrun", 40 * others["torchrun"] / forty.seconds, ">", 20),
        ("one more repro over a bare fork, -j 1", serial.per_repro() / others["bare fork"], "<", 2),
        (
            "the same, default -j",
            (many.seconds - forty.seconds) / 360 / others["bare fork"],
            "<",
            2,
        ),
        (
            "time of the last 100 of 400 over the first",
            many.per_repro(-100) / many.per_repro(0, 100),
            "<",
            1.25,
        ),
        ("memory at 400 repros over 40", many.peak_mb / forty.peak_mb, "<", 1.05),
        ("peak MB of controller, parents and keepers", peak, "<", 1500),
        ("seconds from blocking to the answer", hang_latency(python), "<", 2),
        ("seconds to list 1,000 repros", list_seconds(), "<", 1),
    ]
    missed = 0
    for name, value, sign, bound in targets:
        holds = value > bound if sign == ">" else value < bound
        missed += not holds
        print(f"{name:<45}{value:8.2f}  {sign} {bound:<5} {'ok' if holds else 'MISSED'}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
