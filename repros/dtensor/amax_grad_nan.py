# /// script
# dependencies = ["torch>=2.8"]
#
# [tool.repro]
# title = "The gradient of amax over a DTensor's sharded dimension is not finite"
# source = "measured: 2.15.0 against 2.16.0; no report found"
# reach = "few"
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the gradient is wrong"
#
# [[tool.repro.remedy]]
# summary = "Redistribute to Replicate before amax"
# args = ["--replicate"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.{amax,amin}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# gradient = true
# when = "it reduces a sharded dimension of a DTensor that needs a gradient"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.{amax,amin}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# gradient = true
# when = "it reduces a sharded dimension of a DTensor that needs a gradient"
# ///
"""amax has the right value on a sharded tensor, but its gradient is NaN and inf.

Backward shares the gradient among the elements that equal the maximum. The result is what a count
of zero such elements would give. amin does the same. The lower bound on torch is where both ran
on gloo.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch.distributed.tensor import DeviceMesh, Replicate, Shard, distribute_tensor

dist.init_process_group("gloo")
mesh = DeviceMesh("cpu", [0, 1])
leaf = distribute_tensor(torch.tensor([1.0, 2.0, 3.0]), mesh, [Shard(0)]).requires_grad_()
x = leaf
if "--replicate" in sys.argv:
    x = x.redistribute(mesh, [Replicate()])
x.amax().full_tensor().backward()

grad = leaf.grad.full_tensor().tolist()
assert grad == [0, 0, 1], f"the gradient is wrong: {grad}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
