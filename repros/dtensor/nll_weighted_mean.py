# /// script
# dependencies = ["torch>=2.8"]
#
# [tool.repro]
# title = "nll_loss with class weights is wrong on a batch-sharded DTensor"
# source = "https://github.com/pytorch/pytorch/issues/185167"
# reach = "few"
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the loss is not the unsharded loss"
#
# [[tool.repro.remedy]]
# summary = "Use reduction=\"sum\" and divide by the targets' total weight"
# args = ["--sum"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.nn.functional.{nll_loss,cross_entropy}(weight@2=not None, reduction=absent or 'mean')",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the inputs are DTensors that are sharded on the batch dimension"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.nn.{NLLLoss,CrossEntropyLoss}(weight@0=not None, reduction=absent or 'mean')",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the inputs are DTensors that are sharded on the batch dimension"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.nn.functional.{nll_loss,cross_entropy}(ignore_index=..., reduction=absent or 'mean')",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the inputs are DTensors that are sharded on the batch dimension, and some targets are ignored"
# ///
"""A weighted mean of nll_loss depends on how the batch is sharded.

Each rank divides by the total weight of its own targets, and the results are averaged equally.
That is the global weighted mean only if every shard carries the same weight. The lower bound on
torch is where gloo gained ReduceOp.AVG.
"""

import sys
import time

import torch
import torch.distributed as dist
import torch.nn.functional as F

try:
    from torch.distributed.tensor import DeviceMesh, Replicate, Shard, distribute_tensor
except ImportError:
    from torch.distributed._tensor import DeviceMesh, Replicate, Shard, distribute_tensor


dist.init_process_group("gloo")
mesh = DeviceMesh("cpu", [0, 1])
log_probs = torch.tensor([[-1.0, -2.0], [-3.0, -5.0]])
target, weight = torch.tensor([0, 1]), torch.tensor([1.0, 3.0])
inputs = (
    distribute_tensor(log_probs, mesh, [Shard(0)]),
    distribute_tensor(target, mesh, [Shard(0)]),
    distribute_tensor(weight, mesh, [Replicate()]),
)

if "--sum" in sys.argv:
    loss = F.nll_loss(*inputs, reduction="sum").full_tensor() / weight[target].sum()
else:
    loss = F.nll_loss(*inputs).full_tensor()

expected = F.nll_loss(log_probs, target, weight)
assert torch.allclose(loss, expected), f"the loss is not the unsharded loss: {loss}, not {expected}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
