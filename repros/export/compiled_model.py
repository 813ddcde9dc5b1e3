# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "torch.export fails on a model that was wrapped by torch.compile"
# source = "https://github.com/pytorch/pytorch/issues/171674"
# reach = "some"
# ranks = 1
# fidelity = "analogue"
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "using FX to symbolically trace a dynamo-optimized function"
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "Guard (check )?failed.*torch_fn_counts"
#
# [[tool.repro.remedy]]
# summary = "Export the model that was passed to torch.compile"
# args = ["--uncompiled"]
#
# [[tool.repro.trigger]]
# uses = ["torch.export.export(strict=absent or False)", "torch.compile"]
# when = "the exported model, or a part of it, is compiled"
# ///
"""export(torch.compile(model), ...) raises an internal error.

A strict export looked through the wrapper. The non-strict one calls it, which starts Dynamo in the
middle of export's own tracing. The report uses Inductor, which fails with yet another message.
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


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.block = nn.Linear(2, 2)

    def forward(self, x):
        return self.block(x).relu()


model = Model()
x = torch.ones(2)
exported = model if "--uncompiled" in sys.argv else torch.compile(model, backend="eager")
torch.testing.assert_close(torch.export.export(exported, (x,)).module()(x), model(x))
