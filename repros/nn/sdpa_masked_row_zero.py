# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Attention gives zeros instead of NaN for a query whose keys are all masked"
# source = "https://github.com/pytorch/pytorch/pull/133882"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the empty row was not found"
#
# [[tool.repro.remedy]]
# summary = "Find empty rows from the mask, not from NaN in the output"
# args = ["--from-mask"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.functional.scaled_dot_product_attention(attn_mask@3=not None)", "torch.isnan()"]
# when = "NaN in the output is how fully masked rows are found"
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.functional.scaled_dot_product_attention(attn_mask@3=not None)", "torch.Tensor.isnan()"]
# when = "NaN in the output is how fully masked rows are found"
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.functional.scaled_dot_product_attention(attn_mask@3=not None)", "torch.nan_to_num(nan@1=...)"]
# when = "NaN in the output is how fully masked rows are found"
# ///
"""Code that replaces the NaN of a fully masked row by a fallback no longer finds the row.

The softmax inside scaled_dot_product_attention now gives zeros when every score is -inf.
"""

import sys

import torch
import torch.nn.functional as F

x = torch.ones(1, 1, 2, 8)
mask = torch.tensor([[True, True], [False, False]])
out = F.scaled_dot_product_attention(x, x, x, attn_mask=mask)
empty = ~mask.any(-1, keepdim=True) if "--from-mask" in sys.argv else torch.isnan(out)
out = torch.where(empty, x, out)  # a query with no keys keeps its own value
assert torch.allclose(out, x), f"the empty row was not found: {out[0, 0, 1]}"
