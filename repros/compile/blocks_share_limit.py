# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "Blocks that are compiled one by one share a single recompile limit"
# source = "measured: 2.3.1 against 2.6.0; torch/_dynamo/config.py, inline_inbuilt_nn_modules"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "FailOnRecompileLimitHit"
# match = "fullgraph=True|limit reached"
#
# [[tool.repro.symptom]]
# raises = "Unsupported"
# match = "(cache_size|recompile)_limit reached"
#
# [[tool.repro.remedy]]
# summary = "Raise torch._dynamo.config.cache_size_limit to the number of distinct blocks"
# args = ["--raise-limit"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile(model@0=not function, fullgraph=True)"
# when = "more than eight modules of one class are compiled separately, and differ in their weights' shapes or in a constant"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.Module.compile(fullgraph=True)"
# when = "more than eight modules of one class are compiled separately, and differ in their weights' shapes or in a constant"
# ///
"""Compiling nine blocks of one class, each of another width, hits the recompile limit.

Dynamo used to key graphs by the module's identity, with a limit for each instance. It now traces
through modules so that equal blocks share a graph, and blocks that differ all count against the one
limit of their forward. Without fullgraph=True, the later blocks run eagerly.
"""

import sys

import torch
import torch._dynamo
from torch import nn

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer = nn.Linear(width, width + 1)

    def forward(self, x):
        return self.layer(x)


if "--raise-limit" in sys.argv:
    torch._dynamo.config.cache_size_limit = 16

x = torch.ones(2)
for width in range(2, 11):
    x = torch.compile(Block(width), backend="eager", fullgraph=True)(x)
assert x.shape == (11,), "not every block ran"
