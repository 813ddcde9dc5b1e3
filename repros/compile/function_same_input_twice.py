# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "A compiled autograd.Function loses a gradient when it is given one tensor twice"
# source = "https://github.com/pytorch/pytorch/issues/183604"
# reach = "some"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "one of the two gradients is missing"
#
# [[tool.repro.remedy]]
# summary = "Pass a clone for the second argument"
# args = ["--clone"]
#
# [[tool.repro.trigger]]
# uses = ["torch.autograd.Function", "torch.compile"]
# in_file = '\.apply\((?:.*, )?(\w+), (?:.*, )?\1\b'
# when = "compiled code passes the same tensor for two arguments of apply"
# ///
"""Function.apply(x, x) gives x the gradient of only one of the two arguments.

Eager mode adds the two gradients. A release that has the fix breaks the graph at such a call.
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


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, left, right):
        ctx.save_for_backward(left, right)
        return left * right

    @staticmethod
    def backward(ctx, gradient):
        left, right = ctx.saved_tensors
        return gradient * right, gradient * left


def loss(x):
    x = x + 1
    return Product.apply(x, x.clone() if "--clone" in sys.argv else x).sum()


x = torch.ones(3, requires_grad=True)
(expected,) = torch.autograd.grad(loss(x), x)
(got,) = torch.autograd.grad(torch.compile(loss, backend="aot_eager")(x), x)
assert got.equal(expected), f"one of the two gradients is missing: {got}, not {expected}"
assert counters["stats"]["unique_graphs"], "nothing was compiled"
