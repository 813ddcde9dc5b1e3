# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Non-reentrant checkpointing stops its recomputation before the end of the block"
# source = "https://github.com/pytorch/pytorch/pull/96866"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["silent", "activation-checkpointing"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the block was entered but not left"
#
# [[tool.repro.remedy]]
# summary = "Undo the block's side effects in a finally clause"
# args = ["--finally"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.checkpoint.checkpoint(use_reentrant=False)"
# when = "the checkpointed code has side effects after its last saved tensor, such as a forward hook that undoes a pre-hook"
# ///
"""The end of a checkpointed block no longer runs in the recomputation.

checkpoint leaves the function through an internal exception as soon as it has every tensor that
backward needs. Clean-up code and forward hooks after that point are skipped.
"""

import sys

import torch
from torch.utils.checkpoint import checkpoint

scopes = []


def block(x):
    scopes.append("block")
    if "--finally" in sys.argv:
        try:
            return x.sin()
        finally:
            scopes.pop()
    y = x.sin()
    scopes.pop()
    return y


x = torch.zeros(2, requires_grad=True)
checkpoint(block, x, use_reentrant=False).sum().backward()
assert x.grad.tolist() == [1, 1]
assert not scopes, f"the block was entered but not left: {scopes}"
