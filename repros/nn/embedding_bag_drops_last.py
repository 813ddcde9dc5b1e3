# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "EmbeddingBag with include_last_offset drops the last row of a 2D batch"
# source = "https://github.com/pytorch/pytorch/pull/168159"
# reach = "few"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "a bag is missing"
#
# [[tool.repro.remedy]]
# summary = "Pass flat indices and offsets"
# args = ["--flat"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.EmbeddingBag(include_last_offset=True)"
# when = "the indices have two dimensions"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.embedding_bag(include_last_offset=True)"
# when = "the indices have two dimensions"
# ///
"""A batch of two bags gives one embedding.

For 2D indices torch makes the offsets itself, without a closing one, but still takes the last of
them for the end.
"""

import sys

import torch
from torch import nn

bags = nn.EmbeddingBag(4, 3, mode="sum", include_last_offset=True)
ids = torch.tensor([[0, 1], [2, 3]])
out = bags(ids.flatten(), torch.tensor([0, 2, 4])) if "--flat" in sys.argv else bags(ids)
assert len(out) == 2, f"a bag is missing: {out.shape}"
assert torch.allclose(out, bags.weight[ids].sum(1))
