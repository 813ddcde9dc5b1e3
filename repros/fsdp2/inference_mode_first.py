# /// script
# dependencies = ["torch>=2.7"]
#
# [tool.repro]
# title = "FSDP2 cannot train after its first forward pass ran in inference_mode"
# source = "measured: inference_mode against no_grad; no report found"
# reach = "few"
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "Inplace update to inference tensor|Inference tensors do not track version counter"
#
# [[tool.repro.remedy]]
# summary = "Validate under torch.no_grad()"
# args = ["--no-grad"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.distributed.{fsdp,_composable.fsdp}.fully_shard()",
#   "torch.inference_mode",
# ]
# when = "the model's first forward pass runs in inference mode, as in a validation before training"
#
# [tool.repro.in_reports]
# needs = '_fsdp_collectives'
# ///
"""A validation pass before the first training step breaks that step.

FSDP2 allocates the buffers for the gathered parameters in the first forward pass and keeps them.
Made in inference mode, they cannot be written outside it.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

dist.init_process_group("gloo")
mesh = init_device_mesh("cpu", (2,))
model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2))
fully_shard(model[1], mesh=mesh)
fully_shard(model, mesh=mesh)
x = torch.ones(1, 2)

with torch.no_grad() if "--no-grad" in sys.argv else torch.inference_mode():
    model(x)
model(x).sum().backward()

assert all(parameter.grad is not None for parameter in model.parameters())

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
