# /// script
# dependencies = ["torch>=2.2"]
#
# [tool.repro]
# title = "A number added to a Partial DTensor is added once for each rank"
# source = "https://github.com/pytorch/pytorch/issues/163193"
# reach = "few"
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the number was not added exactly once"
#
# [[tool.repro.remedy]]
# summary = "Redistribute the sum to Replicate first"
# args = ["--replicate"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}"
# when = "a Python number is added to a Partial DTensor, such as the sum of a sharded one"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.{add,add_,sub,sub_}(other@0=int or float)",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the tensor is a Partial DTensor, such as the sum of a sharded one"
# ///
"""Adding a Python number to the sum of a sharded DTensor adds it on every rank.

The sum is Partial: each rank holds a term, still to be reduced. add is treated as linear and
keeps that placement, which is right for two Partial tensors. A plain number goes into every
term.
"""

import sys
import time

import torch
import torch.distributed as dist

try:
    from torch.distributed.tensor import DeviceMesh, Replicate, Shard, distribute_tensor
except ImportError:
    from torch.distributed._tensor import DeviceMesh, Replicate, Shard, distribute_tensor


dist.init_process_group("gloo")
mesh = DeviceMesh("cpu", [0, 1])
total = distribute_tensor(torch.ones(4), mesh, [Shard(0)]).sum()
if "--replicate" in sys.argv:
    total = total.redistribute(mesh, [Replicate()])

got = (total + 10).full_tensor().item()
assert got == 14, f"the number was not added exactly once: 4 + 10 gave {got}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
