# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "ReduceLROnPlateau on each rank's own loss gives the ranks different learning rates"
# source = "https://github.com/lucidrains/DALLE-pytorch/issues/268"
# reach = "many"
# kind = "pitfall"
# tags = ["common", "silent", "scheduler"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the replicas have drifted apart"
#
# [[tool.repro.remedy]]
# summary = "All-reduce the metric before any decision that depends on it"
# args = ["--reduce"]
#
# [[tool.repro.trigger]]
# uses = ["torch.optim.lr_scheduler.ReduceLROnPlateau", "torch.nn.parallel.DistributedDataParallel"]
# when = "the scheduler is stepped with a metric that was not reduced over the ranks"
# ///
"""The replicas of a DDP model drift apart, although their gradients are averaged.

DDP copies the weights once, and then relies on every rank making the same update. A rank whose own
validation loss stalls lowers its learning rate alone. Early stopping on such a loss ends in a hang.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
model = DistributedDataParallel(torch.nn.Linear(1, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, patience=0)

for validation_loss in torch.tensor([[3.0, 2.0, 1.0], [3.0, 3.5, 1.0]])[dist.get_rank()]:
    optimizer.zero_grad()
    model(torch.ones(1)).sum().backward()
    optimizer.step()
    if "--reduce" in sys.argv:
        dist.all_reduce(validation_loss)
    scheduler.step(validation_loss)

weights = [torch.empty(1, 1), torch.empty(1, 1)]
dist.all_gather(weights, model.module.weight.detach())
assert weights[0] == weights[1], f"the replicas have drifted apart: {weights}"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
