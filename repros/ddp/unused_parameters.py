# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "DDP stops at the second step when a parameter takes no part in the loss"
# source = "torch/nn/parallel/distributed.py, the description of find_unused_parameters"
# reach = "most"
# kind = "pitfall"
# tags = ["common", "unused-parameters"]
# reported_as = ['LightningModule has parameters that were not used in producing the loss']
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "Expected to have finished reduction in the prior iteration"
#
# [[tool.repro.remedy]]
# summary = "Freeze or remove the unused layer before wrapping the model"
# args = ["--freeze"]
#
# [[tool.repro.remedy]]
# summary = "Pass find_unused_parameters=True, which searches the graph at every step"
# args = ["--find-unused"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.parallel.DistributedDataParallel(find_unused_parameters=absent or False, static_graph=absent or False)"
# when = "a trainable parameter gets no gradient in some step"
#
# [tool.repro.in_reports]
# unless = 'Since .?find_unused_parameters=True.? is enabled'
# ///
"""The second forward pass raises "Expected to have finished reduction in the prior iteration".

DDP all-reduces a bucket once all of its gradients have arrived. One that never arrives leaves the
bucket waiting, which DDP notices only in the next step. The first step's gradients were not averaged
either. The message lists the parameters' indices; TORCH_DISTRIBUTED_DEBUG=INFO adds their names.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.body = torch.nn.Linear(1, 1)
        self.pooler = torch.nn.Linear(1, 1)  # Left over from pre-training.

    def forward(self, x):
        return self.body(x)


dist.init_process_group("gloo")
model = Model()
if "--freeze" in sys.argv:
    model.pooler.requires_grad_(False)
ddp = DistributedDataParallel(model, find_unused_parameters="--find-unused" in sys.argv)
for _ in range(2):
    ddp.zero_grad()
    ddp(torch.tensor([1.0 + dist.get_rank()])).sum().backward()
assert model.body.weight.grad.item() == 1.5, "the gradient was not averaged"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
