# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A seed gives WeightedRandomSampler and multinomial other draws on CPU"
# source = "https://github.com/pytorch/pytorch/issues/154031"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["silent", "seed", "other-random-numbers"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the seed drew other samples"
#
# [[tool.repro.remedy]]
# summary = "Take the largest of log(rand) / weight, which is the same on every release"
# args = ["--rand"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.data.WeightedRandomSampler(replacement@2=False)"
# when = "a run must draw the same samples as on the other release"
#
# [[tool.repro.trigger]]
# uses = "torch.multinomial(replacement@2=absent or False)"
# device = "cpu"
# when = "a run must draw the same numbers as on the other release"
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.{multinomial,exponential_}"
# device = "cpu"
# when = "a run must draw the same numbers as on the other release"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.gumbel_softmax"
# device = "cpu"
# when = "a run must draw the same numbers as on the other release"
#
# [[tool.repro.trigger]]
# uses = "torch.distributions.{Categorical,Exponential}"
# device = "cpu"
# when = "a run must draw the same numbers as on the other release"
# ///
"""A seeded subset, drawn without replacement, has other members after an upgrade.

multinomial ranks exponential variates. On CPU those came from an MKL generator whose few seeds
repeated permutations, and torch now makes them itself. The expected indices are what 2.0 to 2.6
draw on x86, for the sampler and for the remedy.
"""

import sys

import torch
from torch.utils.data import WeightedRandomSampler

if not torch.backends.mkl.is_available():
    print("the old numbers come from MKL, which this build lacks")
    sys.exit(77)

torch.manual_seed(0)
weights = torch.ones(20)
if "--rand" in sys.argv:
    subset = (torch.rand(20).log() / weights).topk(6).indices.tolist()
    earlier = [7, 17, 1, 16, 5, 9]
else:
    subset = list(WeightedRandomSampler(weights, 6, replacement=False))
    earlier = [8, 7, 19, 10, 3, 16]
assert subset == earlier, f"the seed drew other samples: {subset}"
