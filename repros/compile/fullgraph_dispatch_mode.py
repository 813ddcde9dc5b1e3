# /// script
# dependencies = ["torch>=2.2"]
#
# [tool.repro]
# title = "A function compiled with fullgraph=True raises under FlopCounterMode"
# source = "https://github.com/pytorch/pytorch/pull/177809"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "fullgraph=True found no compiled frames"
#
# [[tool.repro.remedy]]
# summary = "Call the uncompiled function wherever compilation is bypassed"
# args = ["--uncompiled"]
#
# [[tool.repro.trigger]]
# uses = ["torch.compile(fullgraph=True)", "torch.utils.flop_counter.FlopCounterMode"]
# when = "the compiled code is called while operations are counted"
#
# [[tool.repro.trigger]]
# uses = "torch.compile(fullgraph=True)"
# subclasses = "torch.utils._python_dispatch.TorchDispatchMode"
# when = "the compiled code is called while that mode is active"
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.Module.compile(fullgraph=True)", "torch.utils.flop_counter.FlopCounterMode"]
# when = "the compiled module is called while operations are counted"
#
# [[tool.repro.trigger]]
# uses = "torch.compile(fullgraph=True)"
# variable = "TORCH_COMPILE_DISABLE=1"
# when = "the variable is set for a run that reaches this call"
#
# [[tool.repro.trigger]]
# uses = ["torch.compile(fullgraph=True)", "torch._dynamo.config.disable"]
# when = "Dynamo is switched off with that setting"
# ///
"""Counting the FLOPs of a function compiled with fullgraph=True fails: "found no compiled frames".

Dynamo stands aside while a dispatch mode such as FlopCounterMode is active, and the function used
to run eagerly. fullgraph=True now also demands that some compiled code ran. The same error meets
those who switch Dynamo off with torch._dynamo.config.disable or its environment variable.
"""

import sys

import torch
from torch.utils.flop_counter import FlopCounterMode

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


def square(x):
    return x @ x


compiled = torch.compile(square, backend="eager", fullgraph=True)
with FlopCounterMode(display=False) as counter:
    (square if "--uncompiled" in sys.argv else compiled)(torch.ones(2, 2))
assert counter.get_total_flops() == 2 * 2**3, "the operations were miscounted"
