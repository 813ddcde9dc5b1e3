# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "A compiled model keeps using the old value of a module's attribute"
# source = "https://github.com/pytorch/pytorch/issues/124717"
# reach = "some"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the old temperature was used"
#
# [[tool.repro.remedy]]
# summary = "Keep the value in a buffer, and update it in place"
# args = ["--buffer"]
#
# [[tool.repro.trigger]]
# uses = ["torch.compile", "torch.nn"]
# when = "a Python number or flag that a module's forward reads is changed after the first compiled call"
# ///
"""Changing a module's float attribute, such as a temperature, does not reach the compiled model.

Dynamo bakes the value into the graph. Older releases put no guard on the attributes of modules, so
a schedule for a temperature or a drop rate has no effect.
"""

import sys

import torch
from torch import nn
from torch._dynamo.utils import counters

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


class Head(nn.Module):
    def __init__(self):
        super().__init__()
        if "--buffer" in sys.argv:
            self.register_buffer("temperature", torch.tensor(1.0))
        else:
            self.temperature = 1.0

    def forward(self, x):
        return x / self.temperature


head = Head()
compiled = torch.compile(head, backend="eager")
compiled(torch.ones(1))

if "--buffer" in sys.argv:
    head.temperature.fill_(0.5)
else:
    head.temperature = 0.5
assert compiled(torch.ones(1)).item() == 2, "the old temperature was used"
assert counters["stats"]["unique_graphs"], "nothing was compiled"
