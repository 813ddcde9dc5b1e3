# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "clip_grad_norm_ fails when the gradients are on different meshes"
# source = "https://github.com/pytorch/pytorch/issues/180346"
# reach = "some"
# ranks = 4
#
# [[tool.repro.symptom]]
# raises = "Exception"
# match = "cross-mesh|same mesh|different mesh"
#
# [[tool.repro.remedy]]
# summary = "Take each gradient's norm with full_tensor(), and scale the gradients yourself"
# args = ["--by-hand"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.nn.utils.{clip_grad_norm_,get_total_norm}()",
#   "torch.distributed.{fsdp,_composable.fsdp}.fully_shard()",
#   "torch.distributed.tensor.parallel.parallelize_module()",
# ]
# when = "tensor parallelism covers only some of the parameters"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.nn.utils.{clip_grad_norm_,get_total_norm}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the gradients are on different meshes, as with expert parallelism"
#
# [tool.repro.in_reports]
# needs = 'clip_grad|get_total_norm'
# ///
"""Clipping fails for a model whose parameters are sharded over different meshes.

Each gradient's norm is a DTensor on that gradient's mesh. clip_grad_norm_ stacks them, and no
operator accepts DTensors from two meshes.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh

try:
    from torch.distributed.tensor import Shard, distribute_tensor
except ImportError:
    from torch.distributed._tensor import Shard, distribute_tensor

dist.init_process_group("gloo")
mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
parameters = [
    nn.Parameter(distribute_tensor(torch.ones(4), mesh[name], [Shard(0)])) for name in ("dp", "tp")
]
for parameter, value in zip(parameters, (1.5, 2.0)):
    parameter.grad = torch.full_like(parameter, value)

if "--by-hand" in sys.argv:
    norm = torch.stack([p.grad.norm().full_tensor() for p in parameters]).norm().item()
    for parameter in parameters:
        parameter.grad.mul_(min(1.0, 1.0 / norm))
else:
    nn.utils.clip_grad_norm_(parameters, max_norm=1.0)

assert torch.allclose(parameters[0].grad.full_tensor(), torch.tensor(0.3))

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
