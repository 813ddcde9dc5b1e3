# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "An integer counter on a module recompiles the model at every step"
# source = "https://github.com/pytorch/pytorch/issues/115711"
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
# summary = "Keep the counter in a buffer"
# args = ["--buffer"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile(fullgraph=True)"
# in_file = 'nn\.|[Mm]od(el|ule)'
# when = "forward reads an int attribute of a module that changes from step to step"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.Module.compile(fullgraph=True)"
# in_file = 'nn\.|[Mm]od(el|ule)'
# when = "forward reads an int attribute of a module that changes from step to step"
#
# [tool.repro.in_reports]
# needs = '''(?:self|L\['self'\])\.\w*(?:step|count|iter)\w* =='''
# ///
"""A module that counts its calls in an int exhausts the recompile limit.

Dynamo treats the integer attributes of modules as constants, so each new value needs a new graph.
With fullgraph=True the ninth is an error. Without it, the model falls back to eager.
"""

import sys

import torch
from torch import nn

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


class Warmup(nn.Module):
    def __init__(self):
        super().__init__()
        if "--buffer" in sys.argv:
            self.register_buffer("steps", torch.tensor(0))
        else:
            self.steps = 0

    def forward(self, x):
        self.steps += 1
        return x * self.steps


model = torch.compile(Warmup(), backend="eager", fullgraph=True)
scales = [model(torch.ones(1)).item() for _ in range(10)]
assert scales == list(range(1, 11)), f"the scales are wrong: {scales}"
