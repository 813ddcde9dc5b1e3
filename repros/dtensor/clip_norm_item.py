# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "clip_grad_norm_(...).item() on sharded gradients is the norm of one shard"
# source = "https://github.com/pytorch/pytorch/issues/166638"
# reach = "some"
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the logged norm is not the total norm"
#
# [[tool.repro.remedy]]
# summary = "Call full_tensor() on the norm before item()"
# args = ["--full"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.nn.utils.clip_grad_norm_()",
#   "torch.distributed.{fsdp,_composable.fsdp}.fully_shard",
# ]
# when = "the norm that it returns is logged or compared without full_tensor()"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.nn.utils.clip_grad_norm_()",
#   "torch.distributed.tensor.parallel.parallelize_module",
# ]
# when = "the norm that it returns is logged or compared without full_tensor()"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.nn.utils.clip_grad_norm_()",
#   "torch.distributed.{tensor,_tensor}.distribute_tensor",
# ]
# when = "the norm that it returns is logged or compared without full_tensor()"
# ///
"""The gradient norm that an FSDP2 or tensor-parallel job logs is too small, and differs by rank.

Clipping is right, but the norm is returned as a DTensor that is still to be reduced, and item()
reads this rank's part. Where the norm comes back reduced, the logged curve jumps although
training is the same.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch import nn

try:
    from torch.distributed.tensor import DeviceMesh, Shard, distribute_tensor
except ImportError:
    from torch.distributed._tensor import DeviceMesh, Shard, distribute_tensor

dist.init_process_group("gloo")
mesh = DeviceMesh("cpu", [0, 1])
weight = nn.Parameter(distribute_tensor(torch.ones(2), mesh, [Shard(0)]))
weight.grad = distribute_tensor(torch.tensor([3.0, 4.0]), mesh, [Shard(0)])

norm = nn.utils.clip_grad_norm_([weight], max_norm=1.0)
if "--full" in sys.argv:
    norm = norm.full_tensor()

assert norm.item() == 5, f"the logged norm is not the total norm: {norm.item()}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
