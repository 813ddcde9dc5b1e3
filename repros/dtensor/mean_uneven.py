# /// script
# dependencies = ["torch>=2.8"]
#
# [tool.repro]
# title = "The mean of an unevenly sharded DTensor weights all shards equally"
# source = "https://github.com/pytorch/pytorch/issues/162692"
# reach = "few"
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the mean is not that of the whole tensor"
#
# [[tool.repro.remedy]]
# summary = "Sum, and divide by the number of elements"
# args = ["--sum"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.{Tensor.mean,mean}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the tensor is a DTensor whose sharded dimension does not divide by the number of ranks"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.nn.functional.{l1_loss,kl_div,poisson_nll_loss}(reduction=absent or 'mean')",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "an input is a DTensor whose sharded dimension does not divide by the number of ranks"
# ///
"""DTensor.mean is wrong when the sharded dimension does not divide by the world size.

Each rank takes the mean of its shard and the result is marked Partial("avg"). That averages the
local means with equal weight, whatever the shards' sizes. The lower bound on torch is where
gloo gained ReduceOp.AVG.
"""

import sys
import time

import torch
import torch.distributed as dist

try:
    from torch.distributed.tensor import DeviceMesh, Shard, distribute_tensor
except ImportError:
    from torch.distributed._tensor import DeviceMesh, Shard, distribute_tensor


dist.init_process_group("gloo")
x = distribute_tensor(torch.tensor([0.0, 0.0, 6.0]), DeviceMesh("cpu", [0, 1]), [Shard(0)])

mean = x.sum() / x.numel() if "--sum" in sys.argv else x.mean()

got = mean.full_tensor().item()
assert got == 2, f"the mean is not that of the whole tensor: {got}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
