# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Calling the inner module instead of the DDP wrapper leaves gradients unaveraged"
# source = "https://github.com/intel/e2eAIOK/pull/198"
# reach = "many"
# kind = "pitfall"
# tags = ["common", "silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the gradient stayed local"
#
# [[tool.repro.remedy]]
# summary = "Compute the loss in forward, and call the wrapper"
# args = ["--wrapper"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.parallel.DistributedDataParallel.module"
# when = "a training step calls the inner module or one of its methods, instead of the wrapper"
# ///
"""Each rank trains a model of its own, with no error.

The wrapper does not pass on a model's other methods, so code reaches them through .module. But it
is the wrapper's forward that prepares the all-reduce. Without it, DDP's hooks do nothing.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


class Model(torch.nn.Linear):
    def loss(self, x):
        return super().forward(x).sum()

    def forward(self, x):
        return self.loss(x)


dist.init_process_group("gloo")
model = DistributedDataParallel(Model(1, 1))
x = torch.tensor([1.0 + dist.get_rank()])
loss = model(x) if "--wrapper" in sys.argv else model.module.loss(x)
loss.backward()

grad = model.module.weight.grad.item()
assert grad != x.item(), "the gradient stayed local"
assert grad == 1.5, f"the mean of 1 and 2 came out as {grad}"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
