# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "hardtanh refuses a lower bound that lies above the upper one"
# source = "torch's operator samples, 2.3.1 against 2.6.0"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "ValueError"
# match = "min_val cannot be greater than max_val"
#
# [[tool.repro.remedy]]
# summary = "Use clamp, which still gives the upper bound"
# args = ["--clamp"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.hardtanh()"
# when = "min_val can exceed max_val, as with a bound that is annealed"
# ///
"""A run whose upper bound is annealed to below the lower one stops at that step."""

import sys

import torch
import torch.nn.functional as F

scores, ceiling = torch.tensor([-1.0, 1.0]), 0.25
bound = torch.clamp if "--clamp" in sys.argv else F.hardtanh
assert bound(scores, 0.5, ceiling).tolist() == [ceiling, ceiling]
