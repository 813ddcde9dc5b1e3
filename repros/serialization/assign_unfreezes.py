# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "load_state_dict(assign=True) makes frozen parameters trainable"
# source = "https://github.com/pytorch/pytorch/pull/121157"
# reach = "some"
# ranks = 1
# tags = ["silent", "checkpoint"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the frozen weight got a gradient"
#
# [[tool.repro.remedy]]
# summary = "Freeze the parameters after loading"
# args = ["--freeze-after"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.Module.load_state_dict(assign@2=True)"
# when = "some parameters are frozen before the load"
# ///
"""A backbone that was frozen before its weights were assigned is trained with the rest.

With assign=True each loaded tensor is wrapped in a new Parameter, which requires a gradient by
default. Later releases copy requires_grad from the parameter that is replaced.
"""

import sys

import torch
from torch import nn

backbone = nn.Linear(1, 1, device="meta").requires_grad_(False)
backbone.load_state_dict(nn.Linear(1, 1).state_dict(), assign=True)
if "--freeze-after" in sys.argv:
    backbone.requires_grad_(False)

nn.Linear(1, 1)(backbone(torch.ones(1))).sum().backward()
assert backbone.weight.grad is None, "the frozen weight got a gradient"
