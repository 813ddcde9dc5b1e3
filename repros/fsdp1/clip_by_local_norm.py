# /// script
# dependencies = ["torch>=2.2"]
#
# [tool.repro]
# title = "torch.nn.utils.clip_grad_norm_ clips each FSDP1 shard by its own norm"
# source = "https://github.com/pytorch/pytorch/issues/72548"
# reach = "many"
# kind = "pitfall"
# tags = ["common", "silent", "clipping"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the whole gradient is longer than the limit"
#
# [[tool.repro.remedy]]
# summary = "Call the FSDP wrapper's own clip_grad_norm_"
# args = ["--fsdp-method"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.utils.clip_grad_norm_()", "torch.distributed.fsdp.FullyShardedDataParallel"]
# when = "it is given the parameters of a model that FSDP1 shards"
# ///
"""Gradients are clipped too little, and the logged norm is too small, with no error.

Under FSDP1 a rank's parameters are plain tensors that hold only its shard. The ordinary function
takes that for the whole gradient, so each rank scales by a factor of its own. FSDP runs on CPU from
torch 2.2.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch.distributed.fsdp import FullyShardedDataParallel as FSDP

dist.init_process_group("gloo")
model = FSDP(torch.nn.Linear(2, 1, bias=False), device_id=torch.device("cpu"))
model(torch.tensor([3.0, 4.0])).sum().backward()
if "--fsdp-method" in sys.argv:
    model.clip_grad_norm_(1.0)
else:
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)

square = sum(parameter.grad.square().sum() for parameter in model.parameters())
dist.all_reduce(square)
assert square < 1.001, f"the whole gradient is longer than the limit: {square.sqrt():.2f}"
assert square > 0.999, "the gradient was clipped too much"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
