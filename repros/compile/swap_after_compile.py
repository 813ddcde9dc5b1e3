# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "swap_tensors refuses the parameters of a model that has run compiled"
# source = "https://github.com/pytorch/pytorch/issues/186796"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "Cannot swap t1 because it has weakref"
#
# [[tool.repro.remedy]]
# summary = "Assign to .data, if the parameter is a plain tensor"
# args = ["--data"]
#
# [[tool.repro.trigger]]
# uses = ["torch.utils.swap_tensors", "torch.compile"]
# when = "a parameter is swapped after a compiled call has used it"
# ///
"""Replacing a weight after a compiled call raises "Cannot swap t1 because it has weakref ...".

Dynamo leaves weak references to the parameters that it traced, and swap_tensors refuses a tensor
that has any. Offloading of quantized models swaps in this way.
"""

import gc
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

layer = nn.Linear(2, 2)
torch.compile(lambda x: layer(x), backend="eager", fullgraph=True)(torch.ones(2))
gc.collect()
replacement = nn.Parameter(torch.zeros(2, 2))
if "--data" in sys.argv:
    layer.weight.data = replacement.data
else:
    torch.utils.swap_tensors(layer.weight, replacement)
assert not layer.weight.any(), "the weight was not replaced"
