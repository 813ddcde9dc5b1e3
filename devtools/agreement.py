"""Run the repros plainly, in shards and on a local Slurm, and compare the results."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from devtools.environments import PROJECT
from devtools.slurm_cluster import cluster
from harness._pipeline.matrix import MATRIX_FILE, load_matrix
from harness._rules.result import Results

SHARDS = 2


def answers(path: Path) -> dict[tuple[str, str], object]:
    """Return what must agree: not the hits and attempts, which vary for a race."""
    return {
        (r.repro, r.environment): (r.outcome, r.verdict, r.change, [x.outcome for x in r.remedies])
        for r in Results.model_validate_json(path.read_bytes()).results
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[PROJECT / "repros"])
    parser.add_argument("--env", action="append", help="default: current; may be repeated")
    parser.add_argument("--empty-ledger", action="store_true", help="so that every flip is new")
    arguments = parser.parse_args()
    matrix = load_matrix(PROJECT / MATRIX_FILE)
    environments = [f"--env={name}" for name in arguments.env or [matrix.current]]
    run = ["run", *(str(path.absolute()) for path in arguments.paths)]
    if arguments.empty_ledger:
        run.append("--ledger=empty")
    parts = {
        f"part-{index}-{number}.json": [environment, f"--shard={number}/{SHARDS}"]
        for index, environment in enumerate(environments)
        for number in range(1, SHARDS + 1)
    }
    ways = {
        "plain": [[*run, *environments, "--json=plain.json"]],
        "sharded": [
            *([*run, *options, f"--json={file}"] for file, options in parts.items()),
            ["merge", *parts, "--json=sharded.json"],
        ],
        "slurm": [[*run, *environments, "--slurm", "--json=slurm.json"]],
    }
    with tempfile.TemporaryDirectory(prefix="repro-") as name, cluster() as env:
        folder = Path(name)
        # The test cluster has more CPUs than the machine, so one task takes them all.
        settings = {"shards": SHARDS, "options": {"exclusive": "true"}}
        listed = matrix.model_dump(exclude_defaults=True)
        (folder / MATRIX_FILE).write_text(json.dumps({**listed, "slurm": settings}))
        found = {}
        for way, commands in ways.items():
            started = time.monotonic()
            for command in commands:
                repro = [sys.executable, "-m", "harness", *command]
                status = subprocess.call(repro, cwd=folder, env=env, stdout=subprocess.DEVNULL)
            found[way] = answers(folder / f"{way}.json")
            took = time.monotonic() - started
            print(f"{way}: {len(found[way])} results, exit {status}, {took:.0f} s", flush=True)
    cells = sorted({cell for each in found.values() for cell in each})
    unlike = [
        c for c in cells if any(each.get(c) != found["plain"].get(c) for each in found.values())
    ]
    for cell in unlike:
        print(*cell, {way: each.get(cell) for way, each in found.items()})
    print(f"{len(cells) - len(unlike)} of {len(cells)} agree")
    sys.exit(bool(unlike))


if __name__ == "__main__":
    main()
