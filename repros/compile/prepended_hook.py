# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "torch.compile fails on a module that has a hook registered with prepend=True"
# source = "https://github.com/pytorch/pytorch/issues/160083"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "InternalTorchDynamoError"
# match = "'NoneType' object is not subscriptable"
# at = "guards"
#
# [[tool.repro.remedy]]
# summary = "Register the hooks in the order in which they should run"
# args = ["--in-order"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.Module.register_forward_pre_hook(prepend=True)", "torch.compile"]
# when = "the compiled module already has a hook of that kind, and one of the hooks is a closure"
# ///
"""Building the guards ends in "'NoneType' object is not subscriptable".

prepend=True reorders the OrderedDict of hooks. The guards find each hook by its position in the
underlying dict, which keeps the order of insertion, so they look for one hook's closure in another.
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


def shift(module, inputs):
    return inputs[0] + 1


def scale_by(factor):
    return lambda module, inputs: inputs[0] * factor


layer = nn.Linear(2, 2)
if "--in-order" in sys.argv:
    layer.register_forward_pre_hook(scale_by(3))
    layer.register_forward_pre_hook(shift)
else:
    layer.register_forward_pre_hook(shift)
    layer.register_forward_pre_hook(scale_by(3), prepend=True)

x = torch.ones(2)
got = torch.compile(lambda x: layer(x), backend="eager", fullgraph=True)(x)
torch.testing.assert_close(got, layer(x))
