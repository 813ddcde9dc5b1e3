# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "The norm of a sharded DTensor loses its sign when multiplied by a negative number"
# source = "measured: 2.8.0 against 2.9.1; no report found"
# reach = "few"
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the product has the wrong sign"
#
# [[tool.repro.remedy]]
# summary = "Redistribute the norm to Replicate before doing arithmetic with it"
# args = ["--replicate"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.linalg.{vector_norm,norm}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the norm of a sharded DTensor is multiplied or divided by a negative number"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.norm()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the norm of a sharded DTensor is multiplied or divided by a negative number"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.norm()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the norm of a sharded DTensor is multiplied or divided by a negative number"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.{mul,div,neg}()",
#   "torch.{Tensor.norm,norm,linalg.norm,linalg.vector_norm}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the norm of a sharded DTensor is Partial, and is negated or scaled by a negative number"
# ///
"""A negative multiple of a norm comes out positive.

The norm is pending: each rank holds its shard's, to be squared and summed later. mul is treated
as linear and scales each of them, and the squares then erase the sign.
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
norm = torch.linalg.vector_norm(distribute_tensor(torch.tensor([3.0, 4.0]), mesh, [Shard(0)]))
if "--replicate" in sys.argv:
    norm = norm.redistribute(mesh, [Replicate()])

got = (norm * -2).full_tensor().item()
assert got == -10, f"the product has the wrong sign: {got}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
