# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "Tensor parallelism makes frozen parameters trainable"
# source = "https://github.com/pytorch/pytorch/pull/171709"
# reach = "some"
# tags = ["silent", "tensor-parallel"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the frozen weight was trained"
#
# [[tool.repro.remedy]]
# summary = "Freeze parameters after parallelize_module"
# args = ["--freeze-after"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.distributed.tensor.parallel.{ColwiseParallel,RowwiseParallel}",
#   "torch.nn.Module.requires_grad_()",
# ]
# when = "parameters are frozen before parallelize_module"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.distributed.tensor.parallel.{ColwiseParallel,RowwiseParallel}",
#   "torch.Tensor.{requires_grad,requires_grad_}",
# ]
# when = "parameters are frozen before parallelize_module"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.distributed.{tensor,_tensor}.distribute_module()",
#   "torch.Tensor.{requires_grad,requires_grad_}",
# ]
# when = "parameters are frozen before distribute_module"
# ///
"""A base model that was frozen for fine-tuning is trained after parallelize_module.

ColwiseParallel, RowwiseParallel and distribute_module wrap each distributed weight in a new
nn.Parameter, and leave requires_grad at its default.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module

try:
    from torch.distributed.tensor import DeviceMesh, Replicate
except ImportError:
    from torch.distributed._tensor import DeviceMesh, Replicate

dist.init_process_group("gloo")
mesh = DeviceMesh("cpu", [0, 1])
model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1))
model[0].requires_grad_(False)
parallelize_module(model, mesh, {"0": ColwiseParallel(output_layouts=Replicate())})
if "--freeze-after" in sys.argv:
    model[0].requires_grad_(False)
before = model[0].weight.full_tensor().clone()

model(torch.ones(1, 2)).sum().backward()
torch.optim.SGD(model.parameters(), lr=1.0).step()

assert torch.equal(model[0].weight.full_tensor(), before), "the frozen weight was trained"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
