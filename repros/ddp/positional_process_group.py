# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "DDP takes a positional process group for init_sync, and averages over all ranks"
# source = "https://github.com/pytorch/pytorch/pull/142824"
# reach = "some"
# kind = "change"
# ranks = 3
# tags = ["silent", "subgroup"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "was averaged outside the group"
#
# [[tool.repro.remedy]]
# summary = "Pass process_group by keyword"
# args = ["--keyword"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.parallel.DistributedDataParallel(@5=not None)"
# when = "the sixth argument is meant as the process group"
# ///
"""A group passed to DDP as the sixth argument is ignored, without an error.

init_sync was inserted before process_group. A group counts as true there, and process_group
falls back to the default group. Later positional arguments shift too.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
rank = dist.get_rank()
group = [dist.new_group([0, 1]), dist.new_group([2])][rank // 2]
layer = nn.Linear(1, 1, bias=False)

if "--keyword" in sys.argv:
    model = DistributedDataParallel(layer, process_group=group)
else:
    model = DistributedDataParallel(layer, None, None, 0, True, group)
model(torch.tensor([[2.0, 4.0, 9.0][rank]])).backward()

gradient = layer.weight.grad.item()
assert gradient == [3, 3, 9][rank], f"the gradient was averaged outside the group: {gradient}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
