# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A transform whose inverse was used keeps its tensors until the garbage collector runs"
# source = "https://github.com/pytorch/pytorch/pull/182769"
# reach = "few"
# ranks = 1
# tags = ["silent", "out-of-memory"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = 'scales of earlier steps are still in memory'
#
# [[tool.repro.remedy]]
# summary = "Call gc.collect() every few steps"
# args = ["--collect"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributions.{TransformedDistribution,AffineTransform,ComposeTransform}"
# when = "each step builds and inverts a transform that holds large tensors, as parameters or through cache_size=1"
# ///
"""A flow that builds its transforms in every step holds the tensors of many steps at once.

A transform held its inverse by a weak reference, and now the two hold each other. log_prob uses
the inverse. The collector counts objects and not bytes, so large tensors do not make it run. It is
switched off here so that the count is exact.
"""

import gc
import sys
import weakref

import torch
from torch.distributions import AffineTransform, Normal, TransformedDistribution


def step():
    scale = torch.full((1000,), 2.0)
    flow = TransformedDistribution(Normal(torch.zeros(1000), 1.0), AffineTransform(0.0, scale))
    flow.log_prob(torch.ones(1000))
    return weakref.ref(scale)


gc.disable()
scales = [step() for _ in range(5)]
if "--collect" in sys.argv:
    gc.collect()
held = sum(scale() is not None for scale in scales)
assert held == 0, f"{held} scales of earlier steps are still in memory"
