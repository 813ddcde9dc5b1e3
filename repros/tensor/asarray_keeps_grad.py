# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.asarray keeps requires_grad where it dropped it"
# source = "https://github.com/pytorch/pytorch/pull/170897"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the target received a gradient"
#
# [[tool.repro.remedy]]
# summary = "Call detach() on the tensor"
# args = ["--detach"]
#
# [[tool.repro.trigger]]
# uses = "torch.asarray(requires_grad=absent)"
# when = "its argument is a tensor that requires gradients"
# ///
"""A target made with torch.asarray is no longer cut off from the graph.

The default of requires_grad was False, and is now that of the input.
"""

import sys

import torch

weight = torch.ones(1, requires_grad=True)
teacher = 3 * weight
target = torch.asarray(teacher.detach() if "--detach" in sys.argv else teacher, copy=True)
(weight - target).sum().backward()
assert weight.grad == 1, f"the target received a gradient: {weight.grad}"
