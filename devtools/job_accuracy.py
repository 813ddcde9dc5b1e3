"""Count the false alarms of `--job` on healthy jobs, and the planted changes that it finds."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from shutil import copytree
from typing import NamedTuple

from devtools.environments import MATRIX
from devtools.timing import REPRO, SCRIPTS, Figure

_PAIRS = [("2.6.0", "2.16.0"), ("2.9.1", "2.13.0"), ("2.13.0", "2.16.0")]
_TORCHRUN = "torchrun --standalone --nproc-per-node 2"
_ACCELERATE = "accelerate launch --cpu --num_processes 1"
_LIBRARIES = ["--with=transformers<5", "--with=accelerate", "--with=lightning"]
HEALTHY = {
    "ddp": f"{_TORCHRUN} plain.py ddp",
    "bfloat16": f"{_TORCHRUN} plain.py bfloat16",
    "fsdp2": f"{_TORCHRUN} plain.py fsdp2",
    "unseeded": "python -m plain unseeded",
    "compiled": "python plain.py compiled",
    "adversarial": "python plain.py adversarial {out}",
    "gpt2": f"{_ACCELERATE} with_trainer.py gpt2 {{out}}",
    "bert": f"{_TORCHRUN} with_trainer.py bert {{out}}",
    "lightning": "python with_lightning.py ddp {out}",
    "lightning_spawn": "python with_lightning.py ddp_spawn {out}",
}
# Each with a pair that the ledger says it differs on, and the first step that its cause changes.
_PLANTED = {
    "amp/inference_mode_weight_cache": ("2.9.1", "2.13.0", 1),
    "autograd/clamp_bound_gradient": ("2.13.0", "2.16.0", 1),
    "autograd/ldexp_negative_exponent": ("2.10.0", "2.11.0", 1),
    "ddp/positional_process_group": ("2.6.0", "2.16.0", 1),
    "nn/rms_norm_default_eps": ("2.6.0", "2.16.0", 1),
    "optim/adamw_is_adam": ("2.6.0", "2.16.0", 1),
    "optim/cosine_resume_last_epoch": ("2.6.0", "2.16.0", 1),
    "optim/lbfgs_line_search_budget": ("2.9.1", "2.13.0", 3),
    "optim/muon_bfloat16_momentum": ("2.9.1", "2.16.0", 2),
    "optim/sequential_lr_tensor": ("2.9.1", "2.13.0", 5),
    "optim/sequential_zero_warmup": ("2.9.1", "2.16.0", 1),
    "rng/trunc_normal_bfloat16_outliers": ("2.9.1", "2.16.0", 1),
}

_MODELS = ("mlp", "cnn", "transformer", "gru", "bag")
_WAYS = ["adamw float32", "sgd float32", "rmsprop float32"]
_WAYS += ["adamw autocast", "sgd bfloat16", "adamw float16"]
_FAULTS = {  # For each, a way to run in which it shows, and the outcome.
    "uphill": ("adamw", "diverges"),
    "nan": ("by_hand", "diverges"),
    "average": ("sgd", "diverges"),
    "train_mode": ("evaluate", "diverges"),
    "predictions": ("evaluate", "diverges"),
    "cut_file": ("sgd", "diverges"),
    "thread": ("sgd", "fails"),
    "export": ("sgd", "fails"),
}


class Case(NamedTuple):
    name: str
    old: str
    new: str
    command: str
    outcome: str = "agrees"
    step: int | None = None  # The first that must differ, if that is known.


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only jobs with one of these in their names")
    parser.add_argument("--jobs", type=int, default=2, help="how many to check at once")
    given = parser.parse_args()
    cases = [c for c in _cases() if any(word in c.name for word in given.words or [""])]
    with ThreadPoolExecutor(given.jobs) as pool:
        right = dict(zip(cases, pool.map(_is_right, cases), strict=True))
    healthy = [right[case] for case in cases if case.outcome == "agrees"]
    planted = [right[case] for case in cases if case.outcome != "agrees"]
    figures = [
        Figure(f"healthy jobs not agreeing, of {len(healthy)}", healthy.count(False), "<", 1)
    ]
    if planted:
        found = sum(planted) / len(planted)
        figures.append(Figure(f"share found, of {len(planted)}", found, ">", 0.89))
    print(*figures, sep="\n")
    return int(not all(figure.holds for figure in figures))


def _cases() -> Iterator[Case]:
    for old, new in _PAIRS:
        for name, command in HEALTHY.items():
            # On CPU, FSDP2 does not run on 2.6.0, and sums its gradients up to 2.8.0.
            is_too_old = name == "fsdp2" and old == "2.6.0"
            yield Case(f"healthy/{name}", "2.10.0" if is_too_old else old, new, command)
    for name, (old, new, step) in _PLANTED.items():
        launcher = _TORCHRUN if name.startswith("ddp/") else "python"
        yield Case(f"planted/{name}", old, new, f"{launcher} planted.py {name}", "diverges", step)
    for index, model in enumerate(_MODELS):
        plain = ["evaluate", "by_hand"][:: 1 if index % 2 else -1]
        for place, way in enumerate((*_WAYS, f"{plain[0]} float32", f"{plain[1]} autocast")):
            old = "2.6.0" if (index + place) % 2 else "2.13.0"
            command = f"python varied.py {{out}} {model} {way}"
            yield Case(f"varied/{model} {way}", old, "2.16.0", command)
    for fault, (way, outcome) in _FAULTS.items():
        for precision in ("float32", "autocast"):
            command = f"python varied.py {{out}} mlp {way} {precision} {fault}"
            yield Case(f"varied/{fault} in {precision}", "2.13.0", "2.16.0", command, outcome)


def _is_right(case: Case) -> bool:
    with tempfile.TemporaryDirectory() as name:
        folder = copytree(SCRIPTS / "jobs", Path(name, "jobs"))
        options = [f"--job={case.command}", f"--matrix={MATRIX}", "--json=out.json"]
        options += _LIBRARIES if "with_" in case.command else ["--with=numpy", "--with=setuptools"]
        command = [*REPRO, "upgrade", case.old, case.new, *options]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if not (folder / "out.json").exists():
            sys.exit(f"{case.name}: {done.stderr}")
        (job,) = json.loads((folder / "out.json").read_text())["jobs"]
    is_right = job["outcome"] == case.outcome and case.step in (None, job["step"])
    heading = f"{'ok' if is_right else 'WRONG':<6}{case.name}, {case.old} to {case.new}"
    lines = [f"{heading}: {job['outcome']}", job["reason"], *job["details"]]
    print(*lines, sep="\n        ", flush=True)
    return is_right


if __name__ == "__main__":
    sys.exit(main())
