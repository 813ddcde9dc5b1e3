# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "torch.export refuses a dynamic batch size with no maximum if the model joins slices"
# source = "compiled against eager mode, 2.4.1 against 2.5.1"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "UserError"
# match = "Constraints violated \\(rows\\)"
#
# [[tool.repro.remedy]]
# summary = "Give the Dim a max"
# args = ["--max"]
#
# [[tool.repro.trigger]]
# uses = ["torch.export.Dim(max=absent)", "torch.{cat,concat,concatenate}()"]
# when = "the model joins slices that take the whole dynamic dimension, as in x[:, 2:]"
# ///
"""Swapping the halves of each row cannot be exported for any number of rows.

A colon is a slice up to the largest integer, and the tracer guards that the size is not that.
"""

import sys

import torch


class SwapHalves(torch.nn.Module):
    def forward(self, x):
        return torch.cat([x[:, 2:], x[:, :2]], 1)


rows = torch.export.Dim("rows", max=1024) if "--max" in sys.argv else torch.export.Dim("rows")
program = torch.export.export(SwapHalves(), (torch.ones(3, 4),), dynamic_shapes=[{0: rows}])
x = torch.arange(20.0).view(5, 4)
assert torch.equal(program.module()(x), x.roll(2, 1)), "the exported program gives other numbers"
