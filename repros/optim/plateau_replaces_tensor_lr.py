# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "ReduceLROnPlateau replaces a tensor learning rate and leaves the tensor unchanged"
# source = "torch/optim/lr_scheduler.py, 2.9.1 against 2.13.0"
# reach = "few"
# ranks = 1
# tags = ["silent", "scheduler"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the tensor still holds the old rate"
#
# [[tool.repro.remedy]]
# summary = "After each scheduler step, copy the rate into the tensor and put the tensor back"
# args = ["--write-back"]
#
# [[tool.repro.trigger]]
# uses = ["torch.optim.lr_scheduler.{ReduceLROnPlateau,CosineAnnealingWarmRestarts}", "torch.optim.*(lr=not float)"]
# in_file = '(?i)(lr|rate)\W.*tensor\(|capturable'
# when = "the learning rate is a tensor that a CUDA graph or a compiled step reads"
# ///
"""The rate is cut in the parameter group, but not in the tensor that the optimizer was given.

A step captured in a CUDA graph reads that tensor, and so trains on at the old rate. A compiled step
recompiles. CosineAnnealingWarmRestarts rebinds the entry too. Later releases fill the tensor in
place.
"""

import sys

import torch
from torch.optim.lr_scheduler import ReduceLROnPlateau

lr = torch.tensor(1.0)
optimizer = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], lr=lr)
schedule = ReduceLROnPlateau(optimizer, factor=0.5, patience=0)
(group,) = optimizer.param_groups

for loss in (1.0, 2.0):
    schedule.step(loss)
    if "--write-back" in sys.argv:
        group["lr"] = lr.fill_(group["lr"])

assert group["lr"] == 0.5
assert lr == 0.5, f"the tensor still holds the old rate: {lr}"
