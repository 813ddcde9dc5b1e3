# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "Compiled code cannot delete an attribute of a module"
# source = "https://github.com/pytorch/pytorch/issues/159958"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "Unsupported"
# match = "does not support tracing method __delattr__"
#
# [[tool.repro.remedy]]
# summary = "Assign to the entry of module._parameters instead"
# args = ["--assign"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile(fullgraph=True)"
# in_file = '\bdelattr\('
# when = "compiled code, such as a hook, deletes an attribute of a module"
# ///
"""Hooks that replace a weight for the length of one call fail with fullgraph=True.

They delete the parameter to put a computed tensor in its place, and Dynamo does not trace
Module.__delattr__.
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


def replace_weight(module, value):
    if "--assign" in sys.argv:
        module._parameters["weight"] = value
    else:
        delattr(module, "weight")
        module.weight = value


layer = nn.Linear(2, 2)
original = layer.weight
layer.register_forward_pre_hook(lambda module, _: replace_weight(module, original * 2))
layer.register_forward_hook(lambda module, *_: replace_weight(module, original))
x = torch.ones(2)
expected = layer(x)
got = torch.compile(lambda x: layer(x), backend="eager", fullgraph=True)(x)
torch.testing.assert_close(got, expected)
