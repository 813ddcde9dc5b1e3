# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "With the eager backend, checkpointed dropout gives wrong gradients"
# source = "measured: 2.11.0 against 2.12.1; no report found"
# reach = "few"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "backward used another dropout mask"
#
# [[tool.repro.remedy]]
# summary = "Compile with the backend aot_eager"
# args = ["--aot-eager"]
#
# [[tool.repro.trigger]]
# uses = ["torch.compile(backend='eager')", "torch.utils.checkpoint.checkpoint"]
# when = "compiled code checkpoints a block that draws random numbers, as dropout does"
# ///
"""Backward through a checkpointed block uses another dropout mask than forward did.

With backend="eager" the block is run again for backward, but not from the random state that it had
in forward.
"""

import sys

import torch
from torch.utils.checkpoint import checkpoint

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


def block(x):
    return torch.nn.functional.dropout(x, 0.5)


def forward(x):
    return checkpoint(block, x, use_reentrant=False)


if "--aot-eager" in sys.argv:
    compiled = torch.compile(forward, backend="aot_eager", fullgraph=True)
else:
    compiled = torch.compile(forward, backend="eager", fullgraph=True)
torch.manual_seed(0)
x = torch.ones(64, requires_grad=True)
y = compiled(x)
y.sum().backward()
# The input is all ones, so the output is the scaled mask, which is also the gradient.
assert x.grad.equal(y), "backward used another dropout mask than forward"
