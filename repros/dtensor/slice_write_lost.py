# /// script
# dependencies = ["torch>=2.2"]
#
# [tool.repro]
# title = "A write to a slice along a DTensor's sharded dimension is lost"
# source = "https://github.com/pytorch/pytorch/issues/139735"
# reach = "few"
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the write did not reach the tensor"
#
# [[tool.repro.remedy]]
# summary = "Write through a mask that is sharded like the tensor"
# args = ["--mask"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}"
# when = "code writes in place to a slice along a DTensor's sharded dimension"
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.{fsdp,_composable.fsdp}.fully_shard()"
# when = "code writes in place to a slice along a DTensor's sharded dimension"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.{zero_,fill_,copy_}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "it writes to a slice along a DTensor's sharded dimension"
# ///
"""Zeroing some rows of a row-sharded DTensor does nothing, and raises nothing.

Slicing the sharded dimension first gathers the tensor. The slice is a view of that temporary
copy, not of the shards, and the write goes with it.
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
mesh = DeviceMesh("cpu", [0, 1])
x = distribute_tensor(torch.ones(4), mesh, [Shard(0)])

if "--mask" in sys.argv:
    x.mul_(distribute_tensor(torch.tensor([0.0, 0, 1, 1]), mesh, [Shard(0)]))
else:
    x[:2].zero_()

got = x.full_tensor().tolist()
assert got != [1, 1, 1, 1], "the write did not reach the tensor"
assert got == [0, 0, 1, 1], f"the write left {got}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
