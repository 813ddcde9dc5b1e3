# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "torch.compile fails under a TorchFunctionMode that counts its calls"
# source = "https://github.com/pytorch/pytorch/issues/172088"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = 'Guard (check )?failed[\s\S]*get_torch_function_mode_stack_at'
#
# [[tool.repro.remedy]]
# summary = "Leave the mode's state alone while torch.compiler.is_compiling()"
# args = ["--not-compiling"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile"
# subclasses = "torch.overrides.TorchFunctionMode"
# when = "compiled code is called under that mode, and the mode changes its own attributes in __torch_function__"
# ///
"""The first compiled call under a mode with state raises that a guard has failed.

Dynamo traces the mode and guards on its counter. Building and checking the guards calls the mode
again, so the counter no longer matches.
"""

import sys

import torch
from torch._dynamo.utils import counters
from torch.overrides import TorchFunctionMode

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


class CountCalls(TorchFunctionMode):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if "--not-compiling" not in sys.argv or not torch.compiler.is_compiling():
            self.calls += 1
        return function(*args, **(kwargs or {}))


x = torch.rand(2)
compiled = torch.compile(lambda x: x.sin(), backend="eager")
with CountCalls():
    got = compiled(x)
torch.testing.assert_close(got, x.sin())
assert counters["stats"]["unique_graphs"], "nothing was compiled"
