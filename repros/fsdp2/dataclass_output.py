# /// script
# dependencies = ["torch>=2.7"]
#
# [tool.repro]
# title = "FSDP2 does not gather weights for backward when a unit returns a dataclass"
# source = "https://github.com/pytorch/pytorch/pull/173415"
# reach = "some"
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "out of bounds for storage of size 0"
#
# [[tool.repro.remedy]]
# summary = "Return tensors, or a tuple or dict of them, from each unit"
# args = ["--tensor"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.distributed.{fsdp,_composable.fsdp}.fully_shard",
#   "dataclasses.dataclass",
# ]
# when = "a sharded module's forward returns a dataclass that is not registered as a pytree"
# ///
"""Backward reads a freed weight if the unit's output is a dataclass.

FSDP2 hooks the output tensors, to gather the parameters again before backward. It looks for them
with pytree, to which an unregistered dataclass is a leaf.
"""

import dataclasses
import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard


@dataclasses.dataclass
class Output:
    hidden: torch.Tensor


class Block(nn.Linear):
    def forward(self, x):
        hidden = super().forward(x)
        return hidden if "--tensor" in sys.argv else Output(hidden)


dist.init_process_group("gloo")
mesh = init_device_mesh("cpu", (2,))
model = nn.Sequential(nn.Linear(2, 2), Block(2, 2))
fully_shard(model[1], mesh=mesh)
fully_shard(model, mesh=mesh)

output = model(torch.ones(1, 2))
(output if "--tensor" in sys.argv else output.hidden).sum().backward()

assert all(parameter.grad is not None for parameter in model.parameters())

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
