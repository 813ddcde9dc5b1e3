"""Check the harness's answers on one GPU: the GPU repros, and healthy and planted jobs.

FROM and TO are two virtual environments over one installed torch, so nothing is downloaded.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from devtools.environments import PROJECT
from devtools.timing import REPRO, SCRIPTS
from harness._base.errors import FINE, NO_ANSWER, PROBLEM, BrokenEnvironment
from harness._catalogue.repro import ReproFile
from harness._environments.interpreter import probe

_REPROS = "repros"
_TORCHRUN = "python -m torch.distributed.run --standalone --nproc-per-node 1"
_SECONDS_FOR_ONE_RUN = 300
_MINUTES_FOR_ALL = 15
_SITE_FOLDERS = "import site; print(site.getsitepackages())"


class Case(NamedTuple):
    name: str
    features: str  # The words of scripts/jobs/features.py.
    outcome: str = "agrees"
    needs_gpu: bool = False


# The slowest come first.
CASES = (
    Case("healthy/compile", "bfloat16 compile attention_dropout"),
    Case("healthy/compile_graphs", "bfloat16 compile graphs"),
    Case("planted/compile", "bfloat16 compile to:gradient", "diverges"),
    Case("healthy/ddp", "ddp bfloat16"),
    Case("planted/ddp", "ddp bfloat16 to:gradient", "diverges"),
    Case("healthy/fsdp2", "fsdp2"),
    Case("planted/fsdp2", "fsdp2 warmup to:uphill", "diverges"),
    Case("healthy/bfloat16", "bfloat16 warmup"),
    Case("planted/bfloat16", "bfloat16 warmup to:uphill", "diverges"),
    Case("healthy/scaler", "float16"),
    Case("healthy/scaler_fused", "float16 fused"),
    Case("planted/scaler", "float16 to:gradient", "diverges"),
    Case("healthy/tf32", "tf32 to:other_matmul"),
    Case("planted/tf32", "tf32 to:gradient", "diverges"),
    Case("healthy/attention", "bfloat16 attention_dropout to:other_attention"),
    Case("healthy/draws", "draws"),
    Case("healthy/evaluation", "bfloat16 evaluate"),
    Case("planted/evaluation", "bfloat16 evaluate to:spoiled", "diverges"),
    Case("healthy/captured_graph", "bfloat16 capture", needs_gpu=True),
    Case("planted/captured_graph", "bfloat16 capture to:spoiled", "diverges", needs_gpu=True),
    Case("planted/no_gpu", "to:no_gpu", "fails", needs_gpu=True),
)


class Check(NamedTuple):
    name: str
    is_right: bool | None  # None if it was not run.
    answer: str

    def __str__(self) -> str:
        word = {True: "ok", False: "WRONG", None: "not run"}[self.is_right]
        return f"{word:<8}{self.name}: {self.answer}"


def main(arguments: Sequence[str]) -> int:
    given, began = _parser().parse_args(arguments), time.monotonic()
    cases = [case for case in CASES if _is_chosen(case.name, given.words)]
    if not cases and not _is_chosen(_REPROS, given.words):
        _parser().error(f"no check has {' or '.join(given.words)} in its name")
    try:
        found = probe(given.python, threading.Event())
    except BrokenEnvironment as error:
        print(f"Nothing was checked: {error}. Name an interpreter that has torch with --python.")
        return NO_ANSWER
    if given.device == "cuda" and not found.gpus:
        print(f"Nothing was checked: torch {found.torch} in {found.executable} sees no GPU.")
        return NO_ANSWER
    place = found.gpus[0] if given.device == "cuda" else "the CPU"
    print(f"torch {found.torch} on {place}", flush=True)

    folder = Path(tempfile.mkdtemp(prefix="gpu-checks-"))
    sides = [_environment_over(found.executable, folder / name) for name in ("from", "to")]
    with ThreadPoolExecutor(given.jobs) as pool:
        checks = list(pool.map(lambda c: _shown(_job(c, given.device, sides, folder)), cases))
    if _is_chosen(_REPROS, given.words):  # Alone, since some fill the GPU's memory.
        checks += map(_shown, _repros(found.executable, folder, record=given.record))

    ran = [check for check in checks if check.is_right is not None]
    wrong = [check for check in ran if not check.is_right]
    minutes = (time.monotonic() - began) / 60
    print(
        f"On {place}: {len(ran) - len(wrong)} right, {len(wrong)} wrong, {len(checks) - len(ran)} "
        f"not run, in {minutes:.1f} minutes. The aim on a GPU is under {_MINUTES_FOR_ALL}."
    )
    if wrong:
        print(f"Logs: {folder}")
        return PROBLEM
    shutil.rmtree(folder)
    return FINE if ran else NO_ANSWER


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nox -s gpu --", description=__doc__)
    add = parser.add_argument
    add("words", nargs="*", help="only checks with one of these in their names, or 'repros'")
    add("--python", default=sys.executable, help="the interpreter that has torch")
    add("--device", choices=("cuda", "cpu"), default="cuda", help="cpu tries the checks themselves")
    add("--jobs", type=int, choices=range(1, 17), default=4, metavar="N", help="jobs at once")
    add("--record", action="store_true", help="write the repros' outcomes to the ledger")
    return parser


def _is_chosen(name: str, words: Sequence[str]) -> bool:
    return not words or any(word in name for word in words)


def _shown(check: Check) -> Check:
    print(check, flush=True)
    return check


def _environment_over(python: str, folder: Path) -> Path:
    """Make a virtual environment that imports the packages of `python`. Return its interpreter."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    folders = subprocess.check_output([python, "-c", _SITE_FOLDERS], text=True).strip()
    own = next(folder.glob("lib/python3*/site-packages"))
    (own / "shared.pth").write_text(f"import site; list(map(site.addsitedir, {folders}))\n")
    return folder / "bin" / "python"


def _job(case: Case, device: str, sides: Sequence[Path], parent: Path) -> Check:
    if case.needs_gpu and device != "cuda":
        return Check(case.name, None, "needs a GPU")
    folder = parent / case.name
    folder.mkdir(parents=True)
    shutil.copy(SCRIPTS / "jobs" / "features.py", folder)
    is_distributed = bool({"ddp", "fsdp2"}.intersection(case.features.split()))
    launcher = _TORCHRUN if is_distributed else "python"
    options = [f"--job={launcher} features.py {device} {case.features}"]
    options += [f"--job-timeout={_SECONDS_FOR_ONE_RUN}"]
    options += ["--steps=12"] if is_distributed else []  # These are stopped, and the others end.
    status, written, output = _call(folder, "upgrade", *map(str, sides), *options)
    if not written:
        return Check(case.name, False, f"exit {status}, and no answer:\n{output}")
    (job,) = written["upgrade"]["jobs"]
    answer = f"{job['outcome']}, exit {status}: {job['reason']}"
    if (job["outcome"], status) == (case.outcome, FINE if case.outcome == "agrees" else PROBLEM):
        return Check(case.name, True, answer)
    return Check(case.name, False, "\n        ".join([answer, *job["details"]]))


def _repros(python: str, folder: Path, *, record: bool) -> list[Check]:
    catalogue = PROJECT / _REPROS
    files = [path for area in ("cuda", "nccl") for path in sorted(catalogue.glob(f"{area}/*.py"))]
    paths = [str(path) for path in files if ReproFile(path, catalogue).read_header().needs.gpus]
    options = [f"--python={python}", *(["--record"] if record else [])]
    status, written, output = _call(folder, "run", *paths, *options)
    if len(written.get("results", ())) != len(paths):
        return [Check(_REPROS, False, f"exit {status}, and not every answer:\n{output}")]
    return [judge_repro(result) for result in written["results"]]


def judge_repro(result: dict[str, Any]) -> Check:
    """Hold a repro to its record on this GPU and torch. Without one, it may pass or reproduce."""
    outcome, change = result["outcome"], result["change"]
    answer = f"{outcome} ({change}): {result['reason']}"
    if outcome == "skipped" and change != "missing":
        return Check(result["repro"], None, result["reason"])
    is_declared = outcome in ("passes", "reproduces")
    return Check(result["repro"], change == "same" or (change == "new" and is_declared), answer)


def _call(folder: Path, *arguments: str) -> tuple[int, dict[str, Any], str]:
    """Run `repro`, and return its exit status, its JSON and its output."""
    answer, log = folder / "answer.json", folder / "output.log"
    with log.open("w") as output:
        command = [*REPRO, *arguments, f"--json={answer}"]
        status = subprocess.call(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
    return status, json.loads(answer.read_text()) if answer.exists() else {}, log.read_text()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
