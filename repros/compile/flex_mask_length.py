# /// script
# dependencies = ["torch>=2.5"]
#
# [tool.repro]
# title = "flex_attention refuses a block mask that was made for a longer sequence"
# source = "https://github.com/pytorch/pytorch/pull/141625"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "Exception"
# match = "block_mask was created for"
#
# [[tool.repro.remedy]]
# summary = "Create the block mask for the length of each batch"
# args = ["--exact"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.attention.flex_attention.flex_attention(block_mask@4=not None)"
# when = "one mask, made for the longest sequence, is used for shorter ones"
# ///
"""A causal block mask made once for the longest sequence is refused for a shorter batch.

Masks now remember the lengths that they were made for, and flex_attention demands the same ones.
"""

import sys

import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


def causal(batch, head, query, key):
    return query >= key


length = 8 if "--exact" in sys.argv else 128
mask = create_block_mask(causal, 1, 1, length, length, device="cpu")
x = torch.rand(1, 1, 8, 16)
got = flex_attention(x, x, x, block_mask=mask)
expected = F.scaled_dot_product_attention(x, x, x, is_causal=True)
assert torch.allclose(got, expected, atol=1e-5), "the attention is wrong"
