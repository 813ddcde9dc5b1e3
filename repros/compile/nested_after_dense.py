# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "The process aborts when a compiled function gets a nested tensor after a dense one"
# source = "https://github.com/pytorch/pytorch/issues/138274"
# reach = "few"
# ranks = 1
# fidelity = "analogue"
#
# [[tool.repro.symptom]]
# signal = "SIGABRT"
# match = "NestedTensorImpl doesn't support (strides|sizes)"
#
# [[tool.repro.remedy]]
# summary = "Pad the nested tensor before the call"
# args = ["--pad"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nested.{nested_tensor,as_nested_tensor}(layout=absent)", "torch.compile"]
# when = "one compiled function is called with a dense tensor and later with the nested one"
#
# [[tool.repro.trigger]]
# uses = ["optimum.bettertransformer.BetterTransformer", "torch.compile"]
# when = "the transformed model is compiled"
# ///
"""Checking the guards for a strided nested tensor aborts: "NestedTensorImpl doesn't support ...".

Dynamo cannot compile for such a tensor and runs the function uncompiled. But if the function
already has a graph for a dense tensor, its guard asks for the strides, and nothing catches the C++
exception. The report is of BetterTransformer, whose first layer gets a dense tensor and passes on a
nested one; here the two calls are made directly.
"""

import sys

import torch
from torch._dynamo.utils import counters

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


def activate(hidden):
    return hidden.relu()


compiled = torch.compile(activate, backend="eager")
compiled(torch.rand(2, 3, 4))
assert counters["stats"]["unique_graphs"], "nothing was compiled"

nested = torch.nested.nested_tensor([torch.randn(2, 4), torch.randn(3, 4)])
if "--pad" in sys.argv:
    got = compiled(nested.to_padded_tensor(0.0))
else:
    got = compiled(nested).to_padded_tensor(0.0)
torch.testing.assert_close(got, activate(nested).to_padded_tensor(0.0))
