# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "CosineAnnealingWarmRestarts resumed after two restarts is at the wrong point of its cycle"
# source = "https://github.com/pytorch/pytorch/issues/88791"
# reach = "some"
# ranks = 1
# tags = ["silent", "scheduler", "resume"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the resumed rate is off the cycle"
#
# [[tool.repro.remedy]]
# summary = "Call step(epoch) once after building the scheduler"
# args = ["--seek"]
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.CosineAnnealingWarmRestarts(last_epoch@4=not -1)"
# when = "the run is resumed after the second restart"
# ///
"""A run resumed just after a restart trains near the lowest rate, not near the highest.

The constructor takes last_epoch as the position within the cycle and subtracts a single period from
it. Later releases take the remainder, which is right for cycles of equal length.
"""

import math
import sys

import torch
from torch.optim.lr_scheduler import CosineAnnealingWarmRestarts

weight = torch.nn.Parameter(torch.zeros(1))
optimizer = torch.optim.SGD([{"params": [weight], "initial_lr": 1.0}], lr=1.0)
schedule = CosineAnnealingWarmRestarts(optimizer, T_0=10, last_epoch=20)
if "--seek" in sys.argv:
    schedule.step(21)

got, want = optimizer.param_groups[0]["lr"], (1 + math.cos(math.pi * 1 / 10)) / 2
assert math.isclose(got, want), f"the resumed rate is off the cycle: {got}, not {want}"
