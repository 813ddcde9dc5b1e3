# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "OneCycleLR ignores a replaced anneal_func"
# source = "https://github.com/pytorch/pytorch/pull/123775"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent", "scheduler"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the schedule ignored anneal_func"
#
# [[tool.repro.remedy]]
# summary = "Choose the curve with anneal_strategy"
# args = ["--strategy"]
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.OneCycleLR.anneal_func"
#
# [[tool.repro.trigger]]
# subclasses = "torch.optim.lr_scheduler.OneCycleLR"
# when = "the subclass reads or sets anneal_func"
# ///
"""A curve assigned to OneCycleLR.anneal_func has no effect, and reading the attribute raises.

The attribute held a bound method, which dragged the scheduler and its optimizer into every state
dict. The scheduler now keeps the strategy's name and picks the curve from that.
"""

import math
import sys

import torch
from torch.optim.lr_scheduler import OneCycleLR

optimizer = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], lr=1.0)
strategy = "linear" if "--strategy" in sys.argv else "cos"
schedule = OneCycleLR(
    optimizer, 1.0, total_steps=10, pct_start=0.5, div_factor=5, anneal_strategy=strategy
)
if "--strategy" not in sys.argv:
    schedule.anneal_func = lambda start, end, done: start + done * (end - start)

optimizer.step()
schedule.step()

got = optimizer.param_groups[0]["lr"]  # a quarter of the way from 0.2 to 1
assert math.isclose(got, 0.4), f"the schedule ignored anneal_func: {got}, not 0.4"
