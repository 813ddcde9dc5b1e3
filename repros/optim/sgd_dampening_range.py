# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "SGD refuses a dampening outside 0 to 1"
# source = "torch/optim/sgd.py, 2.13.0 against 2.16.0"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["optimizer"]
#
# [[tool.repro.symptom]]
# raises = "ValueError"
# match = "Invalid dampening value"
#
# [[tool.repro.remedy]]
# summary = "Set it in the parameter group"
# args = ["--group"]
#
# [[tool.repro.trigger]]
# uses = "torch.optim.SGD()"
# in_file = 'dampening\s*=\s*(?!0(\.\d*)?\b|1(\.0*)?\s*[,)])'
# when = "dampening is negative or above 1, as a sweep may choose"
# ///
"""A sweep that tries a negative dampening, to weigh new gradients more, stops at that trial."""

import sys

import torch

weight = torch.nn.Parameter(torch.zeros(()))
if "--group" in sys.argv:
    optimizer = torch.optim.SGD([{"params": [weight], "dampening": -1}], lr=1, momentum=0.5)
else:
    optimizer = torch.optim.SGD([weight], lr=1, momentum=0.5, dampening=-1)
for _ in range(2):
    weight.grad = torch.ones(())
    optimizer.step()
assert weight == -(1 + (0.5 + 2))
