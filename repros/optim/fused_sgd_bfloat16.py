# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "Fused SGD on the CPU does not update bfloat16 weights"
# source = "torch's operator samples, 2.13.0 against 2.16.0"
# reach = "few"
# ranks = 1
# tags = ["silent", "optimizer"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the step left weights unchanged"
#
# [[tool.repro.remedy]]
# summary = "Leave out fused=True"
# args = ["--not-fused"]
#
# [[tool.repro.trigger]]
# uses = "torch.optim.SGD(fused=True)"
# when = "the weights are bfloat16 and on the CPU"
# ///
"""A bfloat16 model that is trained on the CPU with fused SGD does not learn."""

import sys

import torch

weight = torch.nn.Parameter(torch.ones(64, dtype=torch.bfloat16))
weight.grad = torch.ones_like(weight)
if "--not-fused" in sys.argv:
    optimizer = torch.optim.SGD([weight], lr=0.5)
else:
    optimizer = torch.optim.SGD([weight], lr=0.5, fused=True)
optimizer.step()

unchanged = int((weight == 1).sum())
assert not unchanged, f"the step left weights unchanged: {unchanged} of 64"
assert weight.tolist() == [0.5] * 64
