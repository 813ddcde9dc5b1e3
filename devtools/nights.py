"""Three nights under one name: a real torch, then another, then no change.

A local index stands in for the nightly one. The catalogue's ledger is left out, so that every
verdict comes from the nights themselves.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from devtools.environments import PROJECT, built
from devtools.local_index import add_torch
from harness._rules.result import Results

EXPECTED = {"ddp/debug_detail_segfault": "regressed", "gloo/gather_strided": "fixed"}


def night(folder: Path) -> tuple[int, str, Results]:
    repros = [str(PROJECT / "repros" / f"{name}.py") for name in EXPECTED]
    done = subprocess.run(
        [sys.executable, "-m", "harness", "nightly", *repros, "--ledger=empty", "--json=out.json"],
        cwd=folder,
        env={**os.environ, "XDG_CACHE_HOME": str(folder / "cache")},
        stdout=subprocess.PIPE,
        text=True,
    )
    print(f"{done.stdout}exit status {done.returncode}\n", flush=True)
    return (
        done.returncode,
        done.stdout,
        Results.model_validate_json((folder / "out.json").read_bytes()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", nargs="?", default="2.6.0", help="an entry of matrix.yaml")
    parser.add_argument("new", nargs="?", default="2.13.0", help="a later one")
    arguments = parser.parse_args()
    old, new = (built(name, ["numpy"]) for name in (arguments.old, arguments.new))
    with tempfile.TemporaryDirectory(prefix="repro-") as name:
        folder = Path(name)
        (folder / "matrix.yaml").write_text(
            "environments:\n- {name: nightly, torch: latest, index: ./index, prerelease: true, "
            f"python: '{old.executable}'}}"
        )
        add_torch(folder / "index", old.executable)
        first, _, _ = night(folder)
        add_torch(folder / "index", new.executable)
        second, news, results = night(folder)
        third, quiet, _ = night(folder)
    both = f"on torch {old.torch}; now '{{}}' on torch {new.torch}"
    holds = {
        "the nights exit 0, 1 and 0": (first, second, third) == (0, 1, 0),
        "one regresses and one is fixed": {r.repro: r.verdict for r in results.results} == EXPECTED,
        "each names both builds": all(both.format(r.outcome) in news for r in results.results),
        "the third night is quiet": "No news" in quiet,
    }
    for claim, is_true in holds.items():
        print("ok    " if is_true else "FAILED", claim)
    sys.exit(not all(holds.values()))


if __name__ == "__main__":
    main()
