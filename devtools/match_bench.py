"""`repro match` on long and on hostile logs: 200 MB in 30 s and 300 MB, in linear time."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

MAX_SECONDS, MAX_MEGABYTES = 30, 300
MAX_GROWTH = 5  # Of CPU time, for a log four times as long.
REPRO = "ddp/static_graph_no_sync"
TRACEBACK = (
    '{0}Traceback (most recent call last):\n{0}  File "train.py", line 9, in <module>\n'
    "{0}    step()\n{0}{1}\n"
)
NEEDLE = "\n" + TRACEBACK.format(
    "[rank5]: ", 'RuntimeError: expect_autograd_hooks_ INTERNAL ASSERT FAILED at "reducer.cpp":1'
)
PEER = "RuntimeError: [pair.cc:534] Connection closed by peer [192.0.2.1]:{}"
_LETTERS = str.maketrans("0123456789", "ghijklmnop")
BAIT = [
    "Forward order differs across ranks: rank 0 is all-gathering parameters for " * 40
    + "layer while rank 1 is all-gathering parameters for " * 90,
    *(piece * (7_000 // len(piece)) for piece in ("a.", "1", " ", "[rank0]:", "torch ", "A", "(")),
    *(piece * (7_000 // len(piece)) for piece in ("ray::", "\t", "-", "[", "slurmstepd ")),
    *(piece * (7_000 // len(piece)) for piece in ('File "', "RuntimeError", "srun: error: ", "1:")),
    *(piece * (7_000 // len(piece)) for piece in ("\x1b[", "NCCL_A=", "2 GPUs ", "broadcast ")),
]

# Each gives the nth piece of a log. The failure to find goes in the middle.
SHAPES: dict[str, Callable[[int], str]] = {
    "training": lambda n: (
        f"\x1b[32m2026-01-05T10:00:00Z\x1b[0m {n % 8}: [default{n % 8}]:step {n} loss {n % 997}\n"
    ),
    "progress bars": lambda n: f"\repoch 1: {n % 100}%|\u2588\u2588  | {n}/9999999 [3.37s/it]",
    "one line": lambda n: f"error {n} " * 100,
    "blank lines": lambda n: "\n" * 1000,
    "tracebacks": lambda n: TRACEBACK.format(f"[rank{6 + n % 4000}]: ", PEER.format(n)),
    "short errors": lambda n: f"{n}: AError: {n}\n",
    "distinct warnings": lambda n: f"Warning: no sample {str(n).translate(_LETTERS)} for torch\n",
    "regex bait": lambda n: f"Error {n} {BAIT[n % len(BAIT)]}\n",
}
# No reader can keep every line of these, so their failure goes at the end, as is usual.
AT_THE_END = {"distinct warnings"}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    found: bool


def write_log(path: Path, shape: str, megabytes: int) -> None:
    pieces: Iterator[str] = map(SHAPES[shape], itertools.count())
    size = megabytes * 10**6
    with path.open("wb") as file:
        for end in (size if shape in AT_THE_END else size // 2, size):
            is_first = not file.tell()
            while file.tell() < end:
                file.write("".join(itertools.islice(pieces, 100)).encode())
            if is_first:
                file.write(NEEDLE.encode())


def measure(shape: str, megabytes: int) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        log, answer = Path(folder, "job.log"), Path(folder, "answer.json")
        write_log(log, shape, megabytes)
        command = [sys.executable, "-m", "harness", "match", str(log), f"--json={answer}"]
        began = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            _, _, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        read = json.loads(answer.read_text())
    found = read["cause"]["ranks"] == [5] and [m["repro"] for m in read["matches"][:1]] == [REPRO]
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000, found)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", action="append", choices=SHAPES, help="default: all")
    parser.add_argument("--megabytes", type=int, default=200, help="of each log; default: 200")
    arguments = parser.parse_args()
    size, missed = arguments.megabytes, 0
    print(f"{f'{size} MB of':<18} {'wall s':>7} {'CPU s':>6} {'MB':>4} {'CPU s, 1/4':>13}")
    for shape in arguments.shape or SHAPES:
        quarter, whole = measure(shape, max(size // 4, 1)), measure(shape, size)
        misses = {
            "too slow": whole.seconds > MAX_SECONDS,
            "too large": whole.megabytes > MAX_MEGABYTES,
            "not linear": whole.cpu_seconds > MAX_GROWTH * quarter.cpu_seconds,
            "failure not found": not (whole.found and quarter.found),
        }
        missed += any(misses.values())
        print(
            f"{shape:<18} {whole.seconds:>7.1f} {whole.cpu_seconds:>6.1f} {whole.megabytes:>4.0f} "
            f"{quarter.cpu_seconds:>13.1f}  {', '.join(filter(misses.get, misses))}",
            flush=True,
        )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
