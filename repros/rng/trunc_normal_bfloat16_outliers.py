# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "trunc_normal_ in bfloat16 puts some weights a hundred deviations from the mean"
# source = "https://github.com/pytorch/pytorch/pull/174997"
# reach = "some"
# ranks = 1
# tags = ["silent", "init", "numerics"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "some weights are far out in the tail"
#
# [[tool.repro.remedy]]
# summary = "Initialise in float32, and cast afterwards"
# args = ["--float32"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.init.trunc_normal_", "torch.{bfloat16,float16}"]
# when = "the tensor already has a 16-bit dtype, and the bounds lie many deviations out"
# ///
"""With std=0.02, a few weights of a bfloat16 layer start at -2.

The function takes erfinv of uniform numbers in the tensor's own dtype. In 16 bits a draw is often
exactly -1, whose image is infinite and is clamped to the lower bound. Later releases draw normal
numbers.
"""

import sys

import torch

torch.manual_seed(0)
weight = torch.empty(128, 128, dtype=torch.float32 if "--float32" in sys.argv else torch.bfloat16)
weight = torch.nn.init.trunc_normal_(weight, std=0.02).bfloat16()

outliers = int((weight.abs() > 10 * 0.02).sum())
assert outliers == 0, f"some weights are far out in the tail: {outliers}, down to {weight.min()}"
assert abs(weight.float().std() - 0.02) < 1e-3
