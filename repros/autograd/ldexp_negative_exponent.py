# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "ldexp gives a zero gradient for a negative integer exponent"
# source = "https://github.com/pytorch/pytorch/issues/186556"
# reach = "few"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the gradient is not 2 to the exponent"
#
# [[tool.repro.remedy]]
# summary = "Pass the exponent as a floating-point tensor"
# args = ["--float"]
#
# [[tool.repro.trigger]]
# uses = "torch.ldexp()"
# when = "the input needs a gradient, and the exponent is an integer tensor with negative values"
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.ldexp()"
# when = "the input needs a gradient, and the exponent is an integer tensor with negative values"
# ///
"""A value scaled down with ldexp gets no gradient.

The result is as if backward took 2 to the exponent in integers, where every negative power is 0.
The forward pass is right.
"""

import sys

import torch

x = torch.ones(2, requires_grad=True)
exponent = torch.tensor([-1, 2])
torch.ldexp(x, exponent.float() if "--float" in sys.argv else exponent).sum().backward()
assert x.grad.tolist() == [0.5, 4], f"the gradient is not 2 to the exponent: {x.grad}"
