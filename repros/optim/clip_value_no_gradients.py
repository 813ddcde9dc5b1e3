# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "clip_grad_value_ raises when none of the parameters has a gradient"
# source = "https://github.com/MatteoSalvatori/INCE/issues/6"
# reach = "few"
# ranks = 1
# tags = ["clipping"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "nested_tensorlist"
#
# [[tool.repro.remedy]]
# summary = "Clip only if some parameter has a gradient"
# args = ["--skip-empty"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.utils.clip_grad_value_()"
# when = "none of the parameters has a gradient, as in a frozen or unused module"
# ///
"""Clipping a module that took no part in this step raises RuntimeError.

The gradients are grouped by device in C++, which rejects an empty list. clip_grad_norm_ returns
before that point, and clip_grad_value_ does not.
"""

import sys

import torch
from torch import nn

heads = [nn.Linear(1, 1), nn.Linear(1, 1)]
heads[0](torch.tensor([5.0])).sum().backward()

for head in heads:
    if "--skip-empty" in sys.argv and all(p.grad is None for p in head.parameters()):
        continue
    nn.utils.clip_grad_value_(head.parameters(), 1.0)
assert heads[0].weight.grad.item() == 1
