# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "CosineAnnealingLR resumed with last_epoch restarts from the optimizer's current rate"
# source = "https://github.com/pytorch/pytorch/pull/149312"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["silent", "scheduler", "resume"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the resumed rate is off the cosine"
#
# [[tool.repro.remedy]]
# summary = "Build the scheduler afresh and step it to the epoch"
# args = ["--replay"]
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.CosineAnnealingLR(last_epoch@3=not -1)"
# when = "the optimizer's rate is not already that of epoch last_epoch + 1"
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.{ExponentialLR,MultiplicativeLR}(last_epoch@2=not -1)"
# when = "the run relies on the constructor to apply one more decay"
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.PolynomialLR(last_epoch@3=not -1)"
# when = "the run relies on the constructor to apply one more decay"
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.LinearLR(last_epoch@4=not -1)"
# when = "the run relies on the constructor to apply one more step"
# ///
"""A run resumed half-way through a cosine schedule goes on at twice the scheduled rate.

The constructor used to compute the rate of epoch last_epoch + 1 from initial_lr. It now keeps
whatever rate the optimizer has, and each later rate is derived from that one. The constructors of
ExponentialLR, LinearLR, PolynomialLR and MultiplicativeLR likewise stopped advancing the rate.
"""

import math
import sys

import torch
from torch.optim.lr_scheduler import CosineAnnealingLR

weight = torch.nn.Parameter(torch.zeros(1))
optimizer = torch.optim.SGD([{"params": [weight], "initial_lr": 1.0}], lr=1.0)
if "--replay" in sys.argv:
    schedule = CosineAnnealingLR(optimizer, T_max=10)
    for _ in range(5):
        schedule.step()
else:
    schedule = CosineAnnealingLR(optimizer, T_max=10, last_epoch=4)

got, want = optimizer.param_groups[0]["lr"], (1 + math.cos(math.pi * 5 / 10)) / 2
assert math.isclose(got, want), f"the resumed rate is off the cosine: {got}, not {want}"
