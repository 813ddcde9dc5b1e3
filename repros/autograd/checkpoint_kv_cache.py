# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Non-reentrant checkpointing refuses a block that appends to a key-value cache"
# source = "https://github.com/NVlabs/LongLive/issues/16"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["activation-checkpointing"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "Recomputed values .* have different metadata"
#
# [[tool.repro.remedy]]
# summary = "Turn the cache off while training"
# args = ["--no-cache"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.checkpoint.checkpoint(use_reentrant=False)"
# when = "the checkpointed code makes tensors of other shapes or dtypes when it runs again, as with a key-value cache"
#
# [tool.repro.in_reports]
# needs = 'use_cache|past_key_value|kv.?cache'
# # A size of 0 is a weight that ZeRO-3 has freed.
# unless = 'recomputed metadata: .{0,20}Size\(\[0\]\)'
# ///
"""backward raises CheckpointError when the recomputation sees a cache that has grown.

The second run appends the same keys again. checkpoint now compares the shape, dtype and device of
each recomputed tensor with the first run's. It used to take whatever it got, which is harmless only
where, as here, the repeated entries leave the gradient as it was.
"""

import sys

import torch
from torch.utils.checkpoint import checkpoint


def block(x, cache):
    keys = x.detach()
    if cache is not None:
        cache.append(keys)
        keys = torch.cat(cache)
    return (x * keys).mean()


x = torch.ones(1, requires_grad=True)
cache = None if "--no-cache" in sys.argv else []
checkpoint(block, x, cache, use_reentrant=False).sum().backward()
assert x.grad.item() == 1
