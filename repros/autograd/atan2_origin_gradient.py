# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "The gradient of atan2 at the origin is NaN"
# source = "https://github.com/pytorch/pytorch/pull/166787"
# reach = "few"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the origin poisoned the gradient"
#
# [[tool.repro.remedy]]
# summary = "Move points at the origin away from it first"
# args = ["--move"]
#
# [[tool.repro.trigger]]
# uses = "torch.{atan2,arctan2}()"
# gradient = true
# when = "both inputs can be 0, as in padding or silence"
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.{atan2,arctan2}()"
# gradient = true
# when = "both inputs can be 0, as in padding or silence"
# ///
"""One padded point makes the gradient of a loss on angles NaN, though its loss is masked out."""

import sys

import torch

scale = torch.ones((), requires_grad=True)
x, y = torch.tensor([1.0, 0.0]), torch.tensor([1.0, 0.0]) * scale
if "--move" in sys.argv:
    x = torch.where((x == 0) & (y == 0), 1.0, x)
torch.atan2(y, x)[0].backward()

# The derivative of atan(scale) at 1 is a half.
assert scale.grad == 0.5, f"the origin poisoned the gradient: {scale.grad}"
