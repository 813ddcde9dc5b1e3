"""Measure the controller's memory for a job of 512 ranks, by replaying the events of nine."""

import argparse
import re
import resource
import sys
import tempfile
import time
from pathlib import Path

from devtools.environments import built
from devtools.timing import Figure
from harness._agent.job.detail import is_detailed
from harness._jobs.events import EventReader
from harness._jobs.rules.judge import judge_job
from harness._jobs.rules.noise import nudges
from harness._jobs.rules.runs import JobRun
from harness._jobs.rules.trust import Installation
from harness._jobs.runner import JobRunner
from harness._jobs.settings import TrainingJob
from harness._report.progress import Progress

_RANKS, _REAL_RANKS = 512, 9  # One of nine is not recorded in detail.
_PARAMETERS, _STEPS = 291, 20  # As many tensors as a Llama of 32 layers.
_SCRIPT = f"""\
import torch
torch.distributed.init_process_group("gloo")
weights = [torch.nn.Parameter(torch.randn(16)) for _ in range({_PARAMETERS})]
optimizer = torch.optim.AdamW(weights)
for _ in range({_STEPS}):
    optimizer.zero_grad()
    torch.stack(weights).square().sum().backward()
    optimizer.step()
torch.distributed.barrier()
"""


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        detailed, brief = _recorded_events(Path(name))
        (events := Path(name, "replayed")).mkdir()
        for rank in range(_RANKS):
            text = detailed if is_detailed(rank, _RANKS) else brief
            (events / f"host-{rank}").write_text(re.sub(r'"rank": \d+', f'"rank": {rank}', text))
        began = time.perf_counter()
        # As many runs as a check makes when it confirms a difference.
        reference, new, *others = (_replayed(events) for _ in range(5))
    nudged = list(zip(nudges(is_16_bit=False), others, strict=True))
    found = judge_job(reference, nudged, new, ("old", "new"))
    print(f"{len(new.trainers)} ranks, {time.perf_counter() - began:.0f} s: {found.reason}")
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(figure := Figure("the controller's peak MB", megabytes, "<", 1000))
    return int(not figure.holds or found.outcome != "agrees")


def _recorded_events(folder: Path) -> tuple[str, str]:
    """Return the events of a rank that is recorded in detail, and of one that is not."""
    (folder / "train.py").write_text(_SCRIPT)
    launch = f"torchrun --standalone --nproc-per-node {_REAL_RANKS} train.py"
    keep = 'cp -r "${PYTHONPATH%%:*}/../events" {out}'
    job = TrainingJob(name="ranks", run=f"{launch}; {keep}", directory=folder)
    side = Installation("old", built().executable, "")
    ran = JobRunner(job, (side, side), folder / "logs", Progress()).train(side, "")
    texts = (path.read_text() for path in (ran.out / "events").iterdir())
    by_size = sorted((text for text in texts if '"update"' in text), key=len)
    return by_size[-1], by_size[0]


def _replayed(events: Path) -> JobRun:
    reader = EventReader(events)
    reader.read()
    return JobRun("exited", 0, "", reader.processes)


if __name__ == "__main__":
    sys.exit(main())
