# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "RMSNorm with a float32 weight returns the dtype of its 16-bit input"
# source = "https://github.com/pytorch/pytorch/pull/147203"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "same dtype|expected scalar type"
# at = "logits = head"
#
# [[tool.repro.remedy]]
# summary = "Convert the input to the weight's dtype"
# args = ["--float"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.RMSNorm()"
# when = "the input is 16-bit and the weight is float32"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.rms_norm()"
# when = "the input is 16-bit and the weight is float32"
# ///
"""A float32 head after a float32 RMSNorm fails on the output of a bfloat16 trunk.

The product with the weight used to promote the result to float32. The result is now rounded to the
input's dtype.
"""

import sys

import torch
from torch import nn

norm, head = nn.RMSNorm(4, eps=1e-6), nn.Linear(4, 2)
hidden = torch.ones(3, 4, dtype=torch.bfloat16)
logits = head(norm(hidden.float() if "--float" in sys.argv else hidden))
assert logits.dtype == torch.float32
