# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "The maximum of a DTensor's column sums is taken before the sums are complete"
# source = "https://github.com/pytorch/pytorch/pull/165962"
# reach = "few"
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the result is not the largest column sum"
#
# [[tool.repro.remedy]]
# summary = "Redistribute to Replicate between the two reductions"
# args = ["--replicate"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.{max,min,amax,amin}()",
#   "torch.Tensor.{sum,mean}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "one reduction is applied to the result of another kind over a sharded dimension"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.{max,min,amax,amin}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "it is applied to a Partial DTensor, such as a sum over a sharded dimension"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.linalg.{vector_norm,norm}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "it is applied to a Partial DTensor, such as a sum over a sharded dimension"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.norm()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "it is applied to a Partial DTensor, such as a sum over a sharded dimension"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.{nn.functional.normalize,nn.utils.get_total_norm,_foreach_norm,linalg.matrix_norm,prod,Tensor.prod}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "it is applied to a Partial DTensor, such as a sum, mean or maximum over a sharded dimension"
# ///
"""Two reductions of different kinds in a row give a wrong number.

A sum over the sharded dimension is Partial. max keeps that placement, so each rank takes the
maximum of its own terms and those are added. A sum of maxima, or the norm of a sum, goes wrong in
the same way.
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
sums = distribute_tensor(torch.tensor([[3.0, 0.0], [0.0, 2.0]]), mesh, [Shard(0)]).sum(0)
if "--replicate" in sys.argv:
    sums = sums.redistribute(mesh, [Replicate()])

got = sums.max().full_tensor().item()
assert got == 3, f"the result is not the largest column sum: {got}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
