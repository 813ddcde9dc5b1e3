# /// script
# dependencies = ["torch>=2.7"]
#
# [tool.repro]
# title = "FSDP2 does not cast a unit's inputs when activation checkpointing recomputes it"
# source = "https://github.com/pytorch/pytorch/pull/182580"
# reach = "some"
# tags = ["mixed-precision", "activation-checkpointing"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "must have the same dtype"
#
# [[tool.repro.remedy]]
# summary = "Cast the inputs to param_dtype before the checkpoint"
# args = ["--cast"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.distributed.{fsdp,_composable.fsdp}.MixedPrecisionPolicy(param_dtype@0=not None)",
#   "torch.utils.checkpoint.checkpoint()",
# ]
# when = "the checkpoint is around a sharded unit whose inputs are not yet in param_dtype"
# ///
"""A float32 input to a checkpointed bfloat16 unit works in forward and fails in backward.

The unit's forward hook casts its inputs to param_dtype. In the recomputation the hook sees that
backward has begun, and returns before the cast.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard
from torch.utils.checkpoint import checkpoint


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(2, 2)
        self.block = nn.Sequential(nn.Linear(2, 2), nn.GELU())

    def forward(self, x):
        residual = self.embed(x).float()
        if "--cast" in sys.argv:
            residual = residual.bfloat16()
        return checkpoint(self.block, residual, use_reentrant=False)


dist.init_process_group("gloo")
mesh = init_device_mesh("cpu", (2,))
model = Model()
for unit in (model.block, model):
    fully_shard(unit, mesh=mesh, mp_policy=MixedPrecisionPolicy(param_dtype=torch.bfloat16))

model(torch.ones(1, 2)).sum().backward()

assert all(parameter.grad is not None for parameter in model.parameters())

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
