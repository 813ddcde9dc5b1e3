# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A seed gives trunc_normal_ other initial weights"
# source = "https://github.com/pytorch/pytorch/pull/174997"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["silent", "seed", "other-random-numbers", "init"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the seed gave other weights"
#
# [[tool.repro.remedy]]
# summary = "Keep the old method in your own code: uniform_, erfinv_ and a scale"
# args = ["--inverse"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.init.trunc_normal_"
# when = "a run must start from the same weights as on the other release"
# ///
"""A seeded vision transformer starts from other weights after an upgrade.

trunc_normal_ mapped uniform numbers through the inverse of the normal distribution function. It now
draws normal numbers and redraws those out of bounds, so every later draw from the generator moves
too.
"""

import math
import sys
from statistics import NormalDist

import torch

torch.manual_seed(0)
weight = torch.empty(4)
if "--inverse" in sys.argv:
    edge = math.erf(2 / 0.02 / math.sqrt(2))
    weight.uniform_(-edge, edge).erfinv_().mul_(0.02 * math.sqrt(2)).clamp_(-2, 2)
else:
    torch.nn.init.trunc_normal_(weight, std=0.02)

torch.manual_seed(0)
want = torch.tensor([NormalDist(0, 0.02).inv_cdf(u) for u in torch.rand(4).tolist()])
assert torch.allclose(weight, want, atol=1e-6), f"the seed gave other weights: {weight}"
