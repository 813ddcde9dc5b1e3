# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "A function compiled with fullgraph=True refuses the dual tensors of forward-mode AD"
# source = "measured: 2.13.0 against 2.14.1"
# reach = "few"
# ranks = 1
# kind = "change"
#
# [[tool.repro.symptom]]
# raises = "Unsupported"
# match = "Attempted to wrap a dual tensor input"
#
# [[tool.repro.remedy]]
# summary = "Call torch.func.jvp inside the compiled function"
# args = ["--jvp"]
#
# [[tool.repro.trigger]]
# uses = ["torch.autograd.forward_ad.make_dual", "torch.compile(fullgraph=True)"]
# when = "a dual tensor is passed to the compiled function"
# ///
"""Passing the result of make_dual to a compiled function raises.

Dynamo refuses such inputs because a compiled graph can drop the tangent. It does so for the eager
backend too, which kept the tangent. Without fullgraph=True the function runs uncompiled.
"""

import sys

import torch
from torch.autograd import forward_ad

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


def activate(x):
    return x.sin()


x, direction = torch.rand(2), torch.ones(2)
if "--jvp" in sys.argv:
    jvp = torch.compile(
        lambda x, v: torch.func.jvp(activate, (x,), (v,)), backend="eager", fullgraph=True
    )
    _, got = jvp(x, direction)
else:
    compiled = torch.compile(activate, backend="eager", fullgraph=True)
    with forward_ad.dual_level():
        _, got = forward_ad.unpack_dual(compiled(forward_ad.make_dual(x, direction)))
torch.testing.assert_close(got, x.cos())
