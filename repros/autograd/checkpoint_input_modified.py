# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Non-reentrant checkpointing refuses an input that is later changed in place"
# source = "measured: 2.0.1 against 2.1.2; no report found"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["activation-checkpointing"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "modified by an inplace operation"
# at = "utils/checkpoint"
#
# [[tool.repro.remedy]]
# summary = "Write x = x + block(x) instead of x += block(x)"
# args = ["--out-of-place"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.checkpoint.checkpoint(use_reentrant=False)"
# when = "a tensor passed to checkpoint is changed in place before backward, as in x += checkpoint(block, x)"
#
# [tool.repro.in_reports]
# needs = 'in unpack_hook|in get_args'
# ///
"""A residual connection written with += fails in backward.

checkpoint now saves its inputs through autograd, which checks their versions. It used to recompute
from the changed input, which gave a wrong gradient unless, as here, the block's derivative does not
depend on it.
"""

import sys

import torch
from torch.utils.checkpoint import checkpoint

scale = torch.tensor(2.0)
x = torch.ones(2, requires_grad=True)
hidden = x.clone()
update = checkpoint(lambda h: h * scale, hidden, use_reentrant=False)
if "--out-of-place" in sys.argv:
    hidden = hidden + update
else:
    hidden += update
hidden.sum().backward()
assert x.grad.tolist() == [3, 3]
