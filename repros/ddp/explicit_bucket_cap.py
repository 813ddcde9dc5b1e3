# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Passing bucket_cap_mb now also sets the size of DDP's first bucket"
# source = "https://github.com/pytorch/pytorch/pull/121640"
# reach = "some"
# kind = "change"
# tags = ["silent", "comm-hook"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "no small first bucket"
#
# [[tool.repro.remedy]]
# summary = "Leave out bucket_cap_mb if it is the default, 25"
# args = ["--default"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.parallel.DistributedDataParallel(bucket_cap_mb=not None)"
# when = "speed depends on an early first all-reduce, or a communication hook depends on the layout of the buckets"
# ///
"""With bucket_cap_mb=25, which is the default size, the first all-reduce starts later than it did.

The first bucket used to close at 1 MiB whatever the cap, so that communication overlapped with
most of the backward pass. It now does so only if no cap is given. A model smaller than the cap
gets one bucket and no overlap, and hooks that compress each bucket see different tensors.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.nn.parallel import DistributedDataParallel


def record_and_reduce(sizes, bucket):
    sizes.append(len(bucket.parameters()))
    return allreduce_hook(None, bucket)


dist.init_process_group("gloo")
layers = nn.Sequential(*(nn.Linear(512, 512, bias=False) for _ in range(3)))  # 1 MiB each
if "--default" in sys.argv:
    model = DistributedDataParallel(layers)
else:
    model = DistributedDataParallel(layers, bucket_cap_mb=25)
sizes = []
model.register_comm_hook(sizes, record_and_reduce)

for _ in range(2):  # the buckets are laid out after the first step
    sizes.clear()
    model(torch.ones(512)).sum().backward()
assert sizes == [1, 2], f"there is no small first bucket: {sizes}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
