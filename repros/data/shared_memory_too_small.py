# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A DataLoader worker finds too little shared memory for a batch"
# source = "https://github.com/pytorch/pytorch/issues/5040"
# reach = "many"
# kind = "environment"
# fidelity = "analogue"
# ranks = 1
# tags = ["common", "dataloader", "shared-memory"]
# reported_as = [
#   'Unexpected bus error encountered in worker',
#   'DataLoader worker \(pid \d+\) is killed by signal: Bus error',
#   'Error while creating shared memory segment /dev/shm/nccl',
#   'workers are out of shared memory',
#   'Error while .{1,60} shared memory .{1,80}No space',
# ]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'unable to (resize file|write to file|allocate shared memory\(shm\) for file) </torch_'
#
# [[tool.repro.remedy]]
# summary = "Make the batches in flight fit: enlarge /dev/shm (docker --shm-size), or use smaller batches"
# args = ["--small-batch"]
#
# [[tool.repro.remedy]]
# summary = "Load in the main process, with num_workers=0"
# args = ["--no-workers"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.data.DataLoader(num_workers=not 0)"
# when = "/dev/shm is smaller than num_workers * prefetch_factor batches for each rank on the machine"
#
# [tool.repro.in_reports]
# perhaps = 'SIGBUS|Bus error|(?:exitcode|return code) ?[:=] -7\b|exited unexpectedly'
# ///
"""A worker cannot create the file in /dev/shm through which it hands over a batch.

Each worker keeps prefetch_factor batches there, and Docker gives a container 64 MB by default.

In this analogue a limit of 1 MiB on the size of the worker's files plays the small /dev/shm, so the
real one is never filled. The error therefore ends in "File too large". A full /dev/shm gives
"No space left on device", or a bus error when the worker writes the batch.
"""

import re
import resource
import sys
from pathlib import Path

import torch
from torch.utils.data import DataLoader

MIB = 2**20


def limit_shared_memory(worker_id):
    resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))


loader = DataLoader(
    [torch.ones(MIB // 16)] * 8,  # A quarter of a MiB each.
    batch_size=2 if "--small-batch" in sys.argv else 8,
    num_workers=0 if "--no-workers" in sys.argv else 1,
    worker_init_fn=limit_shared_memory,
)
try:
    samples = sum(len(batch) for batch in loader)
except RuntimeError as error:
    for name in re.findall(r"</(torch_\w+)>", str(error)):  # torch leaves the empty file behind.
        Path("/dev/shm", name).unlink(missing_ok=True)
    raise
assert samples == 8, "samples are missing"
