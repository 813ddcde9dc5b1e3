# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A layer that is unfrozen after DDP was built is never synchronised"
# source = "https://github.com/Lightning-AI/pytorch-lightning/issues/20340"
# reach = "many"
# kind = "pitfall"
# tags = ["common", "silent", "fine-tuning"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the unfrozen layer's gradient stayed local"
#
# [[tool.repro.remedy]]
# summary = "Build a new DDP wrapper after changing which parameters train"
# args = ["--wrap-again"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.Module.requires_grad_()", "torch.nn.parallel.DistributedDataParallel"]
# when = "a parameter becomes trainable after the model is wrapped"
#
# [[tool.repro.trigger]]
# uses = ["torch.Tensor.requires_grad_()", "torch.nn.parallel.DistributedDataParallel"]
# when = "a parameter becomes trainable after the model is wrapped"
# ///
"""After gradual unfreezing, the ranks' backbones train apart, with no error.

DDP's constructor puts hooks on the parameters that need gradients at that moment. One that is
unfrozen or added later has none, so each rank updates it from its own batches.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
backbone, head = torch.nn.Linear(1, 1), torch.nn.Linear(1, 1)
torch.nn.init.ones_(head.weight)
backbone.requires_grad_(False)
model = DistributedDataParallel(torch.nn.Sequential(backbone, head))

backbone.requires_grad_(True)
if "--wrap-again" in sys.argv:
    model = DistributedDataParallel(model.module)
x = torch.tensor([1.0 + dist.get_rank()])
model(x).sum().backward()

grad = backbone.weight.grad.item()
assert grad != x.item(), "the unfrozen layer's gradient stayed local"
assert grad == 1.5, f"the mean of 1 and 2 came out as {grad}"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
