# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "CPU attention turns NaN queries into zeros"
# source = "https://github.com/pytorch/pytorch/issues/141128"
# reach = "few"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the NaN was hidden"
#
# [[tool.repro.remedy]]
# summary = "Select the math kernel"
# args = ["--math"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.scaled_dot_product_attention()"
# device = "cpu"
# when = "NaN reaches the queries and has to show in the loss"
# ///
"""A diverged model gives a finite attention output, so a check of the loss misses it.

The fused CPU kernel treats a row of NaN scores like a fully masked row. This repro has 32 keys. The
fix did not reach very short sequences: with two keys, later releases still hide the NaN.
"""

import sys

import torch
import torch.nn.functional as F

query = torch.full((1, 1, 32, 8), float("nan"))
key = torch.ones(1, 1, 32, 8)
with torch.backends.cuda.sdp_kernel(enable_flash="--math" not in sys.argv):
    out = F.scaled_dot_product_attention(query, key, key)
assert out.isnan().all(), f"the NaN was hidden: {out[0, 0, 0]}"
