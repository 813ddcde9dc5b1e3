# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "A compiled autograd.Function does not append to a list in its forward"
# source = "measured: 2.3.1 against 2.4.1"
# reach = "few"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "did not record its peak"
#
# [[tool.repro.remedy]]
# summary = "Record the value outside the Function"
# args = ["--outside"]
#
# [[tool.repro.trigger]]
# uses = ["torch.autograd.Function", "torch.compile"]
# in_file = '^( *)def forward\(\s*ctx\b.*\n(?:\1[ )].*\n|\n)*?\1 .*\.append\('
# when = "compiled code applies the Function, and its forward appends to a list from an enclosing function"
# ///
"""Statistics that a Function collects in forward are missing after a compiled call.

Dynamo traces the append, but does not repeat it on the real list, which here belongs to an
enclosing function.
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


def make_quantizer(peaks):
    class Round(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            if "--outside" not in sys.argv:
                peaks.append(x.max())
            return x.round()

        @staticmethod
        def backward(ctx, gradient):
            return gradient.clone()

    return Round


peaks = []
rounding = make_quantizer(peaks)


def quantize(x):
    x = x * 2
    if "--outside" in sys.argv:
        peaks.append(x.max())
    return rounding.apply(x)


x = torch.ones(2, requires_grad=True)
torch.compile(quantize, backend="eager")(x)
got = peaks.copy()
peaks.clear()
quantize(x)
assert got == peaks, f"the compiled call did not record its peak: {got}"
assert counters["stats"]["unique_graphs"], "nothing was compiled"
