# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "MultiheadAttention in inference treats an additive bias as a boolean mask"
# source = "https://github.com/pytorch/pytorch/issues/107084"
# reach = "some"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "inference gives another result"
#
# [[tool.repro.remedy]]
# summary = "Run the layer with gradients enabled, which avoids the fast path"
# args = ["--grad"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.MultiheadAttention(batch_first=True)"
# when = "self-attention gets a float mask with values other than 0 and -inf, in eval mode without gradients"
# ///
"""A position bias gives other results under no_grad than with gradients.

The fast path for inference converts the mask to bool, which hides every key whose bias is not zero.
Later releases skip that path for float masks.
"""

import sys

import torch
from torch import nn

torch.manual_seed(0)
attention = nn.MultiheadAttention(4, 2, batch_first=True).eval()
x = torch.randn(1, 3, 4)
bias = -0.1 * (torch.arange(3) - torch.arange(3)[:, None]).abs()
expected = attention(x, x, x, attn_mask=bias)[0]
with torch.set_grad_enabled("--grad" in sys.argv):
    got = attention(x, x, x, attn_mask=bias)[0]
assert torch.allclose(got, expected, atol=1e-5), "inference gives another result"
