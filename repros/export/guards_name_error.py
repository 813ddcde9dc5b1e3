# /// script
# dependencies = ["torch>=2.6"]
#
# [tool.repro]
# title = "An exported program raises NameError if forward takes *args"
# source = "measured: 2.8.0 against 2.9.1; a like error is in https://github.com/pytorch/pytorch/issues/172903"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "NameError"
# match = "name 'L' is not defined"
#
# [[tool.repro.remedy]]
# summary = "Call program.module(check_guards=False)"
# args = ["--no-guards"]
#
# [[tool.repro.trigger]]
# uses = "torch.export.export(dynamic_shapes=not None)"
# in_file = 'def forward\(self, (\w+, )*\*\w'
# when = "an input with a dynamic dimension arrives through *args, and tracing puts a condition on its size"
# ///
"""Calling a program with dynamic shapes raises "name 'L' is not defined".

module() generates a check of the conditions that tracing put on the sizes. For inputs that arrive
through *args, it leaves the tracer's own name for them in that code.
"""

import sys

import torch

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


class Pairs(torch.nn.Module):
    def forward(self, *inputs):
        return inputs[0].reshape(2, -1) * 2


x = torch.rand(8)
program = torch.export.export(Pairs(), (x,), dynamic_shapes=(({0: torch.export.Dim.AUTO},),))
module = program.module(check_guards=False) if "--no-guards" in sys.argv else program.module()
torch.testing.assert_close(module(x), Pairs()(x))
