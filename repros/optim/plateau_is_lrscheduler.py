# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "ReduceLROnPlateau became an LRScheduler, so a type check steps it without a metric"
# source = "https://github.com/pytorch/pytorch/pull/108464"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["scheduler"]
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "missing 1 required positional argument: 'metrics'"
#
# [[tool.repro.remedy]]
# summary = "Test for ReduceLROnPlateau before LRScheduler"
# args = ["--plateau-first"]
#
# [[tool.repro.trigger]]
# uses = ["torch.optim.lr_scheduler.LRScheduler", "torch.optim.lr_scheduler.ReduceLROnPlateau"]
# in_file = 'is(instance|subclass)\(.*LRScheduler'
# when = "an isinstance test for LRScheduler is meant to leave out ReduceLROnPlateau"
# ///
"""A loop that steps every LRScheduler after each batch now steps ReduceLROnPlateau too, and raises.

ReduceLROnPlateau had no base class, so isinstance told it from the schedulers that need no metric.
It now derives from LRScheduler, but its step still needs the metric.
"""

import sys

import torch
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

optimizer = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], lr=1.0)
schedule = ReduceLROnPlateau(optimizer, factor=0.5, patience=0)

per_batch = isinstance(schedule, LRScheduler)
if "--plateau-first" in sys.argv:
    per_batch = not isinstance(schedule, ReduceLROnPlateau)

for validation_loss in (1.0, 2.0):
    optimizer.step()
    if per_batch:
        schedule.step()
    else:
        schedule.step(validation_loss)
assert optimizer.param_groups[0]["lr"] == 0.5
