# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "torch.export fails on an autograd.Function whose input has a dynamic size"
# source = "compiled against eager mode, 2.5.1 against 2.6.0"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "Source of 's\\d+' is None when lifting it"
#
# [[tool.repro.remedy]]
# summary = "Export with strict=False"
# args = ["--not-strict"]
#
# [[tool.repro.trigger]]
# uses = ["torch.export.export(dynamic_shapes=not None)", "torch.autograd.Function"]
# when = "a layer's output with a dynamic size goes through a custom autograd.Function"
# ///
"""A model with a gradient reversal layer cannot be exported for any number of rows.

Dynamo traces the function as a subgraph, and finds no source for the size that it passes in.
"""

import sys

import torch


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        return -gradient


class Model(torch.nn.Linear):
    def forward(self, x):
        return Reversed.apply(torch.nn.functional.linear(x, self.weight))


model, shapes = Model(4, 4), [{0: torch.export.Dim("rows")}]
options = {"strict": False} if "--not-strict" in sys.argv else {}
program = torch.export.export(model, (torch.ones(3, 4),), dynamic_shapes=shapes, **options)
x = torch.randn(5, 4)
torch.testing.assert_close(program.module()(x), 2 * x @ model.weight.T)
