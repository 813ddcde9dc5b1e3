# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "RMSNorm's default eps for 16-bit inputs became that of float32"
# source = "https://github.com/pytorch/pytorch/pull/142848"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the default eps is not that of bfloat16"
#
# [[tool.repro.remedy]]
# summary = "Pass eps, such as torch.finfo(dtype).eps for the old results"
# args = ["--eps"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.RMSNorm(eps@1=absent or None)"
# when = "its input is float16 or bfloat16"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.rms_norm(eps@3=absent or None)"
# when = "its input is float16 or bfloat16"
# ///
"""Small bfloat16 activations come out of RMSNorm several times larger than before.

With no eps given, it used the machine epsilon of the input's dtype, 0.0078 for bfloat16. It now
uses that of float32, so a model trained on one side computes another function on the other.
"""

import math
import sys

import torch
from torch import nn

eps = torch.finfo(torch.bfloat16).eps
norm = nn.RMSNorm(4, eps=eps) if "--eps" in sys.argv else nn.RMSNorm(4)
got = norm.bfloat16()(torch.full((4,), 0.02, dtype=torch.bfloat16))[0].item()
expected = 0.02 / math.sqrt(0.02**2 + eps)
assert abs(got - expected) < 0.01, f"the default eps is not that of bfloat16: {got}"
