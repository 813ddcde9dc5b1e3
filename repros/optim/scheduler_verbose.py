# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Learning rate schedulers no longer take verbose"
# source = "https://github.com/pytorch/pytorch/pull/147301"
# reach = "most"
# kind = "change"
# ranks = 1
# tags = ["scheduler"]
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "unexpected keyword argument 'verbose'"
#
# [[tool.repro.remedy]]
# summary = "Drop the argument, and log the optimizer's rate yourself"
# args = ["--quiet"]
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.{*LR,ReduceLROnPlateau,CosineAnnealingWarmRestarts,LRScheduler,_LRScheduler}(verbose=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.{LRScheduler,_LRScheduler}(@2=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.{LambdaLR,MultiplicativeLR,ExponentialLR}(@3=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.{StepLR,MultiStepLR,CosineAnnealingLR,ConstantLR,PolynomialLR}(@4=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.{LinearLR,CosineAnnealingWarmRestarts}(@5=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.ReduceLROnPlateau(@9=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.LRScheduler.print_lr"
#
# [tool.repro.in_reports]
# also = 'LRScheduler\.__init__\(\) takes from 2 to 3 positional arguments but 4'
# ///
"""Building a scheduler with verbose raises TypeError, even if the value is False.

The argument was deprecated and then removed from every scheduler, together with print_lr. A
subclass that forwards it by position fails too.
"""

import sys

import torch
from torch.optim.lr_scheduler import ReduceLROnPlateau

optimizer = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], lr=1.0)
if "--quiet" in sys.argv:
    schedule = ReduceLROnPlateau(optimizer, factor=0.5, patience=0)
else:
    schedule = ReduceLROnPlateau(optimizer, factor=0.5, patience=0, verbose=True)

for loss in (1.0, 2.0):
    schedule.step(loss)
assert optimizer.param_groups[0]["lr"] == 0.5
