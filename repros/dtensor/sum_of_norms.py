# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "The sum of a sharded DTensor's column norms is wrong"
# source = "measured: 2.13.0 against 2.14.1; described in https://github.com/pytorch/pytorch/pull/172288"
# reach = "few"
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the result is not the sum of the norms"
#
# [[tool.repro.remedy]]
# summary = "Redistribute the norms to Replicate before summing them"
# args = ["--replicate"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.linalg.{vector_norm,norm}(dim@2=not None)",
#   "torch.{Tensor.sum,sum,Tensor.mean,mean}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "norms over a sharded dimension are then summed"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.norm(dim@1=not None)",
#   "torch.{Tensor.sum,sum,Tensor.mean,mean}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "norms over a sharded dimension are then summed"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.norm(dim@2=not None)",
#   "torch.{Tensor.sum,sum,Tensor.mean,mean}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "norms over a sharded dimension are then summed"
# ///
"""A penalty such as weight.norm(dim=0).sum() is too small when dimension 0 is sharded.

The norms are Partial: each rank holds those of its own rows. sum takes that placement for a
pending sum and adds them locally, so the result is the norm of the ranks' sums. This outlived the
fix for dtensor/max_of_sum.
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
weight = distribute_tensor(torch.tensor([[3.0, 0.0], [0.0, 4.0]]), mesh, [Shard(0)])
norms = torch.linalg.vector_norm(weight, dim=0)
if "--replicate" in sys.argv:
    norms = norms.redistribute(mesh, [Replicate()])

got = norms.sum().full_tensor().item()
assert got == 7, f"the result is not the sum of the norms: {got}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
