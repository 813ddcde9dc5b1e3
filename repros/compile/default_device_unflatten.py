# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "Tensor.unflatten cannot be compiled while a default device is set"
# source = "https://github.com/pytorch/pytorch/pull/183850"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "Unsupported"
# match = '''non-function or method super: <method 'unflatten'|super\(\)\.unflatten'''
#
# [[tool.repro.remedy]]
# summary = "Call torch.unflatten instead of the method"
# args = ["--function"]
#
# [[tool.repro.trigger]]
# uses = ["torch.compile(fullgraph=True)", "torch.set_default_device", "torch.Tensor.unflatten"]
# when = "compiled code calls unflatten after the default device was set"
#
# [[tool.repro.trigger]]
# uses = ["torch.Tensor.unflatten", "torch.compile(fullgraph=True)"]
# in_file = 'with torch\.device\('
# when = "the compiled code that calls unflatten runs inside the with block"
# ///
"""x.unflatten() breaks the graph under torch.set_default_device or `with torch.device(...)`.

A default device is a torch function mode. Dynamo traces through it into the Python body of the
method, and cannot follow the call of super() there. With fullgraph=True that is an error.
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


def split_heads(x):
    if "--function" in sys.argv:
        return torch.unflatten(x, -1, (2, 2))
    return x.unflatten(-1, (2, 2))


x = torch.arange(4)
with torch.device("cpu"):
    got = torch.compile(split_heads, backend="eager", fullgraph=True)(x)
assert got.equal(split_heads(x)), f"the heads are wrong: {got}"
