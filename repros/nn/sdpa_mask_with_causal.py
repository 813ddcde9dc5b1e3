# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "CPU attention refuses attn_mask together with is_causal"
# source = "https://github.com/pytorch/pytorch/pull/187966"
# reach = "many"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "attn_mask should not be set when is_causal=True"
#
# [[tool.repro.remedy]]
# summary = "Fold the causal triangle into the mask"
# args = ["--merge"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.scaled_dot_product_attention(attn_mask@3=not None, is_causal@5=True)"
# ///
"""A padding mask can no longer be combined with is_causal=True on CPU.

The math kernel always refused the pair. For a range of releases the fused CPU kernel took it and
applied both.
"""

import sys

import torch
import torch.nn.functional as F

x = torch.arange(24.0).reshape(1, 1, 3, 8).sin()
padding = torch.tensor([True, False, True]).expand(3, 3)
both = padding.tril()
if "--merge" in sys.argv:
    out = F.scaled_dot_product_attention(x, x, x, attn_mask=both)
else:
    out = F.scaled_dot_product_attention(x, x, x, attn_mask=padding, is_causal=True)
scores = (x @ x.mT / 8**0.5).masked_fill(~both, float("-inf"))
assert torch.allclose(out, scores.softmax(-1) @ x, atol=1e-5)
