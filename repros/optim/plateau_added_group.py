# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "ReduceLROnPlateau raises at its first cut after a parameter group was added"
# source = "https://github.com/pytorch/pytorch/issues/104361"
# reach = "few"
# ranks = 1
# tags = ["scheduler"]
#
# [[tool.repro.symptom]]
# raises = "IndexError"
# match = "list index out of range"
#
# [[tool.repro.remedy]]
# summary = "Append the new group's minimum to the scheduler's min_lrs"
# args = ["--extend"]
#
# [[tool.repro.trigger]]
# uses = ["torch.optim.Optimizer.add_param_group()", "torch.optim.lr_scheduler.ReduceLROnPlateau"]
# when = "a group is added after the scheduler was built"
# ///
"""A run that unfreezes a layer fails epochs later, when the loss first stops improving.

The scheduler lists a minimum rate for each group when it is built, and looks at the list only when
it cuts the rates. Later releases extend the list if min_lr was a single number.
"""

import sys

import torch
from torch.optim.lr_scheduler import ReduceLROnPlateau

optimizer = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], lr=1.0)
schedule = ReduceLROnPlateau(optimizer, factor=0.5, patience=0)
optimizer.add_param_group({"params": [torch.nn.Parameter(torch.zeros(1))]})
if "--extend" in sys.argv:
    schedule.min_lrs.append(0)

for loss in (1.0, 2.0):
    schedule.step(loss)
assert [group["lr"] for group in optimizer.param_groups] == [0.5, 0.5]
