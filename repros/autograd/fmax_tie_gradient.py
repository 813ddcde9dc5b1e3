# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "At a tie, fmax and fmin pass half of the gradient to each input"
# source = "torch's operator samples, 2.13.0 against 2.16.0"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the first input's gradient at a tie"
#
# [[tool.repro.remedy]]
# summary = "Choose the input with torch.where"
# args = ["--where"]
#
# [[tool.repro.trigger]]
# uses = "torch.{fmax,fmin}()"
# gradient = true
# when = "the two inputs are equal somewhere"
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.{fmax,fmin}()"
# gradient = true
# when = "the two inputs are equal somewhere"
# ///
"""A weight that starts on the floor set by fmax learns at half the speed.

At a tie the first input used to get the whole gradient. The two now share it, as in maximum.
"""

import sys

import torch

weight, floor = torch.zeros(2, requires_grad=True), torch.tensor([0.0, -1.0])
if "--where" in sys.argv:
    floored = torch.where((weight >= floor) | floor.isnan(), weight, floor)
else:
    floored = torch.fmax(weight, floor)
floored.sum().backward()
assert weight.grad.tolist() == [1, 1], f"the first input's gradient at a tie is {weight.grad[0]}"
