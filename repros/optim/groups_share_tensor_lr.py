# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Parameter groups that share a tensor learning rate all get the last group's schedule"
# source = "torch/optim/lr_scheduler.py, 2.0.1 against 2.6.0"
# reach = "few"
# ranks = 1
# tags = ["silent", "scheduler"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the groups do not follow their own schedules"
#
# [[tool.repro.remedy]]
# summary = "Give each group its own tensor"
# args = ["--own"]
#
# [[tool.repro.trigger]]
# uses = ["torch.optim.lr_scheduler.{LambdaLR,MultiplicativeLR,CyclicLR,OneCycleLR}", "torch.optim.*(lr=not float)"]
# in_file = '(?i)(lr|rate)\W.*tensor\(|capturable'
# when = "the optimizer's default rate is a tensor, and groups that use it have different schedules"
# ///
"""With layer-wise schedules and a tensor learning rate, every group trains at one rate.

Groups that name no rate all hold the optimizer's default, which is a single tensor. Schedulers used
to rebind each group's entry. They now fill the tensor in place, so the last write wins.
"""

import sys

import torch
from torch.optim.lr_scheduler import LambdaLR

groups = [{"params": [torch.nn.Parameter(torch.zeros(1))]} for _ in ("backbone", "head")]
if "--own" in sys.argv:
    for group in groups:
        group["lr"] = torch.tensor(1.0)
optimizer = torch.optim.SGD(groups, lr=torch.tensor(1.0))
schedule = LambdaLR(optimizer, [lambda step: 0.25, lambda step: 1.0])
optimizer.step()
schedule.step()

rates = [float(group["lr"]) for group in optimizer.param_groups]
assert rates == [0.25, 1], f"the groups do not follow their own schedules: {rates}"
