# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A pass under inference_mode inside autocast cuts the weights off from later gradients"
# source = "https://github.com/pytorch/pytorch/pull/165068"
# reach = "some"
# ranks = 1
# tags = ["silent", "autocast"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the weight got no gradient"
#
# [[tool.repro.remedy]]
# summary = "Pass cache_enabled=False to autocast"
# args = ["--no-cache"]
#
# [[tool.repro.trigger]]
# uses = ["torch.inference_mode", "torch.{autocast,amp.autocast}"]
# when = "one autocast block runs a module under inference_mode and then trains it"
#
# [[tool.repro.trigger]]
# uses = ["torch.inference_mode", "torch.{cuda,cpu}.amp.autocast"]
# when = "one autocast block runs a module under inference_mode and then trains it"
# ///
"""A layer that first runs under inference_mode gets no gradient for the rest of the autocast block.

autocast caches the low-precision copy of each weight until the outermost block ends. The copy made
under inference_mode has no link to the weight, and the training pass reuses it. Later releases do
not cache it.
"""

import sys

import torch

layer = torch.nn.Linear(1, 1)
offset = torch.nn.Parameter(torch.zeros(1))
x = torch.tensor([[2.0]])

with torch.autocast("cpu", cache_enabled="--no-cache" not in sys.argv):
    with torch.inference_mode():
        layer(x)
    loss = (layer(x) + offset).sum()
loss.backward()

assert layer.weight.grad is not None, "the weight got no gradient"
assert layer.weight.grad.item() == 2
