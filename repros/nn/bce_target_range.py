# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "binary_cross_entropy refuses targets outside [0, 1]"
# source = "https://github.com/pytorch/pytorch/pull/97814"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "all elements of target should be between 0 and 1"
#
# [[tool.repro.remedy]]
# summary = "Clamp the targets, or select the valid ones, before the loss"
# args = ["--clamp"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.binary_cross_entropy()"
# when = "a target can lie outside [0, 1], such as -1 for a label that is masked out afterwards"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.BCELoss()"
# when = "a target can lie outside [0, 1], such as -1 for a label that is masked out afterwards"
# ///
"""Missing labels marked with -1 raise, although their weight is zero.

Only the input used to be checked. The targets are now checked too.
"""

import math
import sys

import torch
import torch.nn.functional as F

labels = torch.tensor([1.0, -1.0])
known = (labels >= 0).float()
target = labels.clamp(min=0) if "--clamp" in sys.argv else labels
loss = F.binary_cross_entropy(torch.full((2,), 0.5), target, weight=known, reduction="sum")
assert abs(loss.item() - math.log(2)) < 1e-6
