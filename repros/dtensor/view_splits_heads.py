# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "view no longer gathers a DTensor whose heads do not divide by the number of ranks"
# source = "https://github.com/pytorch/pytorch/pull/161950"
# reach = "some"
# kind = "change"
# tags = ["tensor-parallel"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "Attempted to split the sharded dimension|Cannot unflatten unevenly sharded"
#
# [[tool.repro.remedy]]
# summary = "Redistribute to Replicate before the view"
# args = ["--replicate"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.{view,unflatten}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "a DTensor's sharded dimension is split, and the first part, such as the number of heads, does not divide by the number of ranks"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.{view,unflatten}()",
#   "torch.distributed.tensor.parallel.ColwiseParallel(use_local_output=False)",
# ]
# when = "a DTensor's sharded dimension is split, and the first part, such as the number of heads, does not divide by the number of ranks"
# ///
"""Splitting sharded features into three heads on two ranks now raises.

No shard of the result matches a shard of the input, so view used to gather the tensor without a
word. A view must share memory with its input, and DTensor now refuses one that needs
communication.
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
whole = torch.arange(12.0).reshape(2, 6)
x = distribute_tensor(whole, mesh, [Shard(1)])
if "--replicate" in sys.argv:
    x = x.redistribute(mesh, [Replicate()])

heads = x.view(2, 3, 2)

assert torch.equal(heads.full_tensor(), whole.view(2, 3, 2))

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
