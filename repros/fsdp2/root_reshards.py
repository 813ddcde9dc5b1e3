# /// script
# dependencies = ["torch>=2.7"]
#
# [tool.repro]
# title = "fully_shard with reshard_after_forward=True now reshards the root too"
# source = "https://github.com/pytorch/pytorch/pull/154704"
# reach = "many"
# kind = "change"
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "got mixed torch.Tensor and DTensor"
#
# [[tool.repro.remedy]]
# summary = "Leave reshard_after_forward out for the root module"
# args = ["--default"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.{fsdp,_composable.fsdp}.fully_shard(reshard_after_forward=True)"
# when = "it is passed for the root, and the root's parameters are used after forward, as by a fused loss"
# ///
"""A loss that uses the output weight after forward now finds it sharded.

FSDP2 used to keep the root's parameters gathered until backward, whatever reshard_after_forward
said. That is now the meaning of the default, None, and an explicit True is obeyed.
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
model = nn.Linear(2, 2)
options = {} if "--default" in sys.argv else {"reshard_after_forward": True}
fully_shard(model, mesh=mesh, **options)

hidden = model(torch.ones(1, 2))
logits = hidden @ model.weight.t()
logits.sum().backward()

assert model.weight.grad is not None

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
