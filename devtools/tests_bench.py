"""Time `--tests` on a suite that passes on both sides, beside two plain runs of it."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from shutil import copy

from devtools.environments import built
from devtools.timing import REPRO, SCRIPTS, Figure


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    pythons = [built(name, ["pytest"]).executable for name in ("2.13.0", "2.16.0")]
    with tempfile.TemporaryDirectory() as folder:
        copy(SCRIPTS / "suite.py", Path(folder, "test_models.py"))

        def seconds(*command: str) -> float:
            began = time.perf_counter()
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
            print(
                f"{(taken := time.perf_counter() - began):.0f} s: {done.stdout[:300]}", flush=True
            )
            return taken

        plain = sum(seconds(python, "-m", "pytest", "-q") for python in pythons)
        ours = seconds(*REPRO, "upgrade", *pythons, "--tests=pytest")
    print(figure := Figure("--tests over the two plain runs", ours / plain, "<", 1.2))
    return int(not figure.holds)


if __name__ == "__main__":
    sys.exit(main())
