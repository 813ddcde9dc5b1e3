"""Run each repro as a person would, under plain torchrun, and compare with the ledger.

The launcher and the outcome rules take no part: a repro agrees if it exits 0 where the ledger
says `passes`, and fails or hangs with its symptom's words where it says `reproduces`.
Then `repro match` must find each repro from its log.
"""

import argparse
import re
import sys
import tempfile
import threading
from pathlib import Path

from devtools.environments import PROJECT, built
from devtools.match_catalogue import all_match
from harness._agent.store import bound_socket
from harness._base.files import write_atomically
from harness._catalogue.discovery import find_repros
from harness._catalogue.header import Symptom
from harness._catalogue.repro import Repro
from harness._launch.kept import run_kept
from harness._launch.surroundings import shared_env
from harness._report.catalogue import spawns_its_own_ranks
from harness._store.records import RecordStore

STARTUP_SECONDS = 25  # On a loaded machine a slow start reads as a hang: see --startup.


def by_hand(python: str, repro: Repro, startup: float, *, alone: bool = False) -> tuple[str, str]:
    """Run a repro without the harness, and return its outcome and its output.

    With `alone`, its one rank gets torchrun's variables from us, and no torchrun.
    """
    header = repro.header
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
    if any(all(shows(part, done.code, done.output) for part in s.parts) for s in header.symptom):
        return "reproduces", done.output
    if any(shows(refusal, done.code, done.output) for refusal in header.refusal):
        return "refused", done.output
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
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        logs = arguments.logs or Path(temporary)
        return 0 if agrees_with_ledger(arguments, logs) and all_match(logs) else 1


def agrees_with_ledger(arguments: argparse.Namespace, logs: Path) -> bool:
    repros, store = [file.read() for file in find_repros(arguments.paths)], RecordStore()
    dependencies = {each for repro in repros for each in repro.header.dependencies}
    compared = disagreed = 0
    for name in arguments.env or ["2.3.1", "2.16.0"]:
        interpreter = built(name, dependencies)
        for repro in repros:
            platform = interpreter.platform_for(repro.header)
            record = store.records_for(repro).valid_on(platform).get(name)
            if record is None:
                sys.exit(f"{repro.name} has no record for {name}; run it with --record first")
            if record.outcome == "skipped":
                continue
            for _ in range(repro.header.attempts):
                seen, output = by_hand(interpreter.executable, repro, arguments.startup)
                if seen == "reproduces":
                    write_atomically(logs / name / f"{repro.name}.log", output)
                    break
            compared += 1
            disagreed += seen != record.outcome
            against = "" if seen == record.outcome else f", but the ledger says {record.outcome}"
            print(f"{repro.name} [{name}] {seen}{against}", flush=True)
    print(f"{compared} compared, {disagreed} disagree")
    return compared > 0 and not disagreed


if __name__ == "__main__":
    sys.exit(main())
