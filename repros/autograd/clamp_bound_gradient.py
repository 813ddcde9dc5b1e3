# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A parameter that sits on a bound of clamp gets no gradient"
# source = "https://github.com/pytorch/pytorch/pull/191142"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the gate never left its bound"
#
# [[tool.repro.remedy]]
# summary = "Write the bounds with torch.where, which keeps the gradient at a tie"
# args = ["--where"]
#
# [[tool.repro.trigger]]
# uses = "torch.{clamp,clip,clamp_min,clamp_max,clamp_,clip_}()"
# gradient = true
# when = "a value that needs a gradient lies exactly on a bound, such as a parameter that starts there or is clipped to it"
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.{clamp,clip,clamp_min,clamp_max}()"
# gradient = true
# when = "a value that needs a gradient lies exactly on a bound, such as a parameter that starts there or is clipped to it"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.{margin_ranking_loss,hinge_embedding_loss,cosine_embedding_loss,triplet_margin_loss}()"
# gradient = true
# when = "a pair lies exactly on the margin, as equal scores do with a margin of 0"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.{MarginRankingLoss,HingeEmbeddingLoss,CosineEmbeddingLoss,TripletMarginLoss}"
# when = "a pair lies exactly on the margin, as equal scores do with a margin of 0"
# ///
"""A gate that starts at 0 and is clamped to [0, 1] never learns.

At a tie with a number, clamp used to pass the whole gradient to its input, and now passes none. At
a tie with a tensor bound it passes half.
"""

import sys

import torch
from torch import nn

gate = nn.Parameter(torch.zeros(()))
if "--where" in sys.argv:
    clamped = torch.where(gate < 0, 0.0, torch.where(gate > 1, 1.0, gate))
else:
    clamped = torch.clamp(gate, 0, 1)
(clamped - 1).square().backward()
assert gate.grad == -2, f"the gate never left its bound: its gradient is {gate.grad}"
