"""Run each repro as a person would, under plain torchrun, and compare with the ledger.

The launcher and the outcome rules take no part: a repro agrees if it exits 0 where the ledger
says `passes`, and fails or hangs with its symptom's words where it says `reproduces`.
"""

import argparse
import re
import sys
import tempfile
import threading
from pathlib import Path

from devtools.environments import PROJECT, built
from harness._agent.store import bound_socket
from harness._base.files import write_atomically
from harness._catalogue.discovery import LEDGER_FOLDER, ReproFile, Script, find_repros
from harness._catalogue.header import Symptom
from harness._launch.kept import run_kept
from harness._launch.surroundings import shared_env
from harness._report.catalogue import spawns_its_own_ranks
from harness._store.ledger_file import Ledger

STARTUP_SECONDS = 25  # On a loaded machine a slow start reads as a hang: see --startup.


def by_hand(python: str, file: ReproFile, script: Script, startup: float) -> tuple[str, str]:
    """The outcome, and the output."""
    header = script.header
    with bound_socket(0) as reserved, tempfile.TemporaryDirectory() as folder:
        torchrun = [
            *("-m", "torch.distributed.run", f"--nproc-per-node={header.ranks}"),
            *("--master-addr=127.0.0.1", f"--master-port={reserved.getsockname()[1]}"),
        ]
        launcher = [] if spawns_its_own_ranks(script) else torchrun
        done = run_kept(
            ["/usr/bin/env", f"--chdir={folder}", python, *launcher, str(file.path)],
            env={**shared_env(gpus=header.needs.gpus > 0), **header.env},
            cancelled=threading.Event(),
            timeout=startup + header.timeout,
        )
    if any(all(shows(part, done.code, done.output) for part in s.parts) for s in header.symptom):
        return "reproduces", done.output
    return "passes" if done.code == 0 else "differs", done.output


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
    scripts = {file: file.read() for file in find_repros(arguments.paths)}
    dependencies = {each for script in scripts.values() for each in script.header.dependencies}
    ledgers = {
        root: Ledger(root / LEDGER_FOLDER).read() for root in {file.root for file in scripts}
    }
    compared = disagreed = 0
    for name in arguments.env or ["2.3.1", "2.16.0"]:
        interpreter = built(name, dependencies)
        for file, script in scripts.items():
            recorded = ledgers[file.root].get(interpreter.platform_for(script.header), {})
            record = recorded.get(name, {}).get(file.name)
            if record is None or record.fingerprint != script.fingerprint:
                sys.exit(f"{file.name} has no record for {name}; run it with --record first")
            if record.outcome == "skipped":
                continue
            for _ in range(script.header.attempts):
                seen, output = by_hand(interpreter.executable, file, script, arguments.startup)
                if seen == "reproduces":
                    if arguments.logs:
                        write_atomically(arguments.logs / name / f"{file.name}.log", output)
                    break
            compared += 1
            disagreed += seen != record.outcome
            against = "" if seen == record.outcome else f", but the ledger says {record.outcome}"
            print(f"{file.name} [{name}] {seen}{against}", flush=True)
    print(f"{compared} compared, {disagreed} disagree")
    return 1 if disagreed or not compared else 0


if __name__ == "__main__":
    sys.exit(main())
