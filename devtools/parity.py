"""Run each repro as a person would, under torchrun or python, and compare with the ledger.

The launcher and the outcome rules take no part: a repro agrees if it exits 0 where the ledger
says `passes`, and fails or hangs with its symptom's words where it says `reproduces`.
Then `repro match` must find each repro from its log.
"""

import argparse
import re
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devtools.environments import PROJECT, built, environment_named
from devtools.match_catalogue import all_match
from harness._agent.store import bound_socket
from harness._base.files import write_atomically
from harness._catalogue.discovery import find_repros
from harness._catalogue.header import Symptom
from harness._catalogue.repro import Repro
from harness._environments.targets import Target
from harness._launch.kept import run_kept
from harness._launch.surroundings import shared_env
from harness._report.catalogue import spawns_its_own_ranks
from harness._store.records import RecordStore

STARTUP_SECONDS = 25  # On a loaded machine a slow start reads as a hang: see --startup.


def by_hand(python: str, repro: Repro, startup: float) -> tuple[str, str]:
    """Run a repro without the harness, and return its outcome and its output.

    A single rank gets torchrun's variables from us, and no torchrun.
    """
    header = repro.header
    alone = header.ranks == 1
    with bound_socket(0) as reserved, tempfile.TemporaryDirectory() as folder:
        port = reserved.getsockname()[1]
        torchrun = [
            *("-m", "torch.distributed.run", f"--nproc-per-node={header.ranks}"),
            *("--master-addr=127.0.0.1", f"--master-port={port}"),
        ]
        launcher = [] if alone or spawns_its_own_ranks(repro) else torchrun
        variables = rank_variables(0, 1, port) if alone else {}
        done = run_kept(
            ["/usr/bin/env", f"--chdir={folder}", python, *launcher, str(repro.file.path)],
            env={**shared_env(gpus=header.needs.gpus > 0), **variables, **header.env},
            cancelled=threading.Event(),
            timeout=startup + header.timeout,
        )
    # A refusal first: its message may hold a symptom's words, and classes are not compared.
    if any(shows(refusal, done.code, done.output) for refusal in header.refusal):
        return "refused", done.output
    if any(all(shows(part, done.code, done.output) for part in s.parts) for s in header.symptom):
        return "reproduces", done.output
    return "passes" if done.code == 0 else "differs", done.output


def rank_variables(rank: int, ranks: int, port: int) -> dict[str, str]:
    """Return the variables by which a plain interpreter joins a job on loopback."""
    return {
        **dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)),
        **dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(ranks)),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(port),
    }


def shows(part: Symptom, code: int | None, output: str) -> bool:
    if part.hangs:
        return code is None
    if part.prints:
        return bool(re.search(part.prints, output, re.MULTILINE))
    messages = re.sub(r"(?m)^(\[rank\d+\]: )?[\w.]+: ", "", output)  # For a regex with '^'.
    if code == 0 or not re.search(part.match or "", f"{output}\n{messages}", re.MULTILINE):
        return False
    if part.signal:
        return part.signal in output or (code or 0) < 0
    # A traceback names the class itself, which need not be the declared base.
    return "Traceback" in output if part.raises else code is not None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[PROJECT / "repros"])
    parser.add_argument("--env", action="append", help="default: 2.3.1 and 2.16.0")
    parser.add_argument("--logs", type=Path, help="keep the output of each repro that reproduces")
    parser.add_argument("--startup", type=float, default=STARTUP_SECONDS, help="seconds")
    parser.add_argument("--jobs", type=int, default=2, help="scripts at a time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        logs = arguments.logs or Path(temporary)
        return 0 if agrees_with_ledger(arguments, logs) and all_match(logs) else 1


def agrees_with_ledger(arguments: argparse.Namespace, logs: Path) -> bool:
    repros, store = [file.read() for file in find_repros(arguments.paths)], RecordStore()
    agreements: list[bool] = []
    for name in arguments.env or ["2.3.1", "2.16.0"]:
        needed = Target(environment_named(name)).dependencies_of([r.header for r in repros])
        interpreter = built(name, needed)
        with ThreadPoolExecutor(arguments.jobs) as pool:
            running = []
            for repro in repros:
                platform = interpreter.platform_for(repro.header)
                record = store.records_for(repro).valid_on(platform).get(name)
                if record is None:
                    sys.exit(f"{repro.name} has no record for {name}; run it with --record first")
                if record.outcome != "skipped":
                    how = interpreter.executable, arguments.startup, logs / name
                    running.append(pool.submit(_agrees, repro, record.outcome, *how))
        agreements += [each.result() for each in running]
    print(f"{len(agreements)} compared, {agreements.count(False)} disagree")
    return bool(agreements) and all(agreements)


def _agrees(repro: Repro, recorded: str, python: str, startup: float, logs: Path) -> bool:
    for _ in range(repro.header.attempts):
        seen, output = by_hand(python, repro, startup)
        if seen == "reproduces":
            write_atomically(logs / f"{repro.name}.log", output)
            break
    against = "" if seen == recorded else f", but the ledger says {recorded}"
    print(f"{repro.name} [{logs.name}] {seen}{against}", flush=True)
    return seen == recorded


if __name__ == "__main__":
    sys.exit(main())
