"""One `repro upgrade` under load, over every way to a false green and over healthy scripts.

Both sides are the same real torch. A script reads `side` to know on which it runs, and its races
are real chance. Exits 1 on a wrong answer.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from devtools.environments import built
from devtools.soak import SCRIPTS, cpu_load


class Kind(NamedTuple):
    name: str
    code: str
    expected: tuple[str, ...]  # The groups of the answer in which it may be. "" is none.
    keys: str = ""
    copies: int = 1
    misses_allowed: int = 0


START = """\
import atexit, ctypes, os, random, sys, threading, time, unittest
import torch
import torch.distributed as dist
from sides import is_new
"""
WRONG = 'symptom = {raises = "AssertionError", match = "wrong result"}\nranks = 1'
WAS_WRONG = "assert is_new, 'wrong result'\n"
REFUSAL = WRONG + '\nrefusal = {raises = "ValueError", match = "refused"}'
STEP = (SCRIPTS / "ddp_step.py").read_text()
GATHERS_A_SET = """
dist.init_process_group("gloo")
orders = [None] * 4
dist.all_gather_object(orders, list({f"layer{n}" for n in range(20)}) if is_new else [])
assert orders[dist.get_rank()] == orders[dist.get_rank() - 2]
dist.barrier()
"""
SKIPS_ALL = """
@unittest.skipIf(is_new, "gone")
class Case(unittest.TestCase):
    def test(self): pass
unittest.main()
"""
SIXTH_CRASHES = """
with open(__file__ + ".count", "a") as count:
    count.write(".")
    crashes = count.tell() % 6 == 3
if crashes: ctypes.string_at(0)
"""
BREAKS, NOTHING = ("breaks",), ("",)
KINDS = [
    Kind("thread", WAS_WRONG + "threading.Thread(target={}.popitem).start()", BREAKS, WRONG),
    Kind(
        "late_hang",
        "if is_new: threading.Thread(target=threading.Event().wait).start()",
        BREAKS,
        "timeout = 40",
    ),
    Kind(
        "late_crash",
        "atexit.register(ctypes.string_at, 0) if is_new else atexit.register(os.abort)",
        BREAKS,
        'symptom = {signal = "SIGABRT", phase = "exit"}\nranks = 1',
    ),
    Kind("library_exit", WAS_WRONG + "from sides import main\nmain()", BREAKS, WRONG),
    Kind("skips_all", WAS_WRONG + SKIPS_ALL, ("unanswered",), WRONG),
    Kind("dies_on_both", "open('absent.bin')", ("unanswered",), "ranks = 1"),
    Kind("refused", WAS_WRONG + "raise ValueError('refused')", ("refused",), REFUSAL),
    Kind("segfault", WAS_WRONG + SIXTH_CRASHES, BREAKS, WRONG),
    Kind("set_order", GATHERS_A_SET, BREAKS, "ranks = 4"),
    Kind("fixed", WAS_WRONG, ("fixes",), WRONG),
    Kind("race", "assert random.random() > 1 / 4, 'wrong result'", ("remains", ""), WRONG, 60, 2),
    Kind("rare", "assert not is_new or random.random() > 1 / 4", BREAKS, "ranks = 1", 40, 10),
    # With a barrier, and no pause or destroy_process_group: torch's teardown is left to race.
    Kind("healthy", STEP, NOTHING, "", 10),
]
SIDES = """\
import sys
is_new = {}
def main():
    if is_new:
        sys.exit(0)
    print("trained")
"""


def make_project(folder: Path, python: str) -> None:
    real = next(Path(python).parent.parent.glob("lib/python3*/site-packages"))
    for version, side in enumerate(("old", "new")):
        subprocess.run([python, "-m", "venv", "--without-pip", folder / side], check=True)
        packages = next((folder / side).glob("lib/python3*/site-packages"))
        (packages / "real.pth").write_text(str(real))
        (packages / "sides.py").write_text(SIDES.format(side == "new"))
        (packages / "sides-0.dist-info").mkdir()  # So that the two are different builds.
        (packages / "sides-0.dist-info/METADATA").write_text(f"Name: sides\nVersion: {version}")
    for kind in KINDS:
        keys = ['dependencies = ["sides"]', "[tool.repro]", f'title = "{kind.name}"']
        header = "".join(f"# {line}\n" for line in keys + kind.keys.splitlines())
        (folder / "repros" / kind.name).mkdir(parents=True)
        for copy in range(kind.copies):
            script = f"# /// script\n{header}# ///\n{START}{kind.code}\n"
            (folder / "repros" / kind.name / f"r{copy}.py").write_text(script)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", help="an environment of matrix.yaml (default: current)")
    parser.add_argument("--load", type=int, default=len(os.sched_getaffinity(0)), help="spinners")
    arguments = parser.parse_args()
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as name:
        make_project(Path(name), built(arguments.env, ["numpy"]).executable)
        command = [sys.executable, "-m", "harness", "upgrade", "old/", "new/", "--json=out.json"]
        with cpu_load(arguments.load):
            subprocess.run(command, cwd=name, stdout=subprocess.DEVNULL)
        document = json.loads(Path(name, "out.json").read_text())
    groups = ("breaks", "fixes", "refused", "remains", "unanswered")
    group_of = {repro: group for group in groups for repro in document["upgrade"][group]}
    wrong = 0
    for kind in KINDS:
        found = Counter(group_of.get(f"{kind.name}/r{copy}", "") for copy in range(kind.copies))
        misses = sum(count for group, count in found.items() if group not in kind.expected)
        wrong += misses > kind.misses_allowed
        counts = ", ".join(f"{count} {group or 'pass on both'}" for group, count in found.items())
        print(f"{kind.name:<14}{counts}{'  WRONG' if misses > kind.misses_allowed else ''}")
    notes = sum(bool(result["notes"]) for result in document["results"])
    print(f"{wrong} kinds wrong, {notes} results with notes, {time.perf_counter() - began:.0f} s")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
