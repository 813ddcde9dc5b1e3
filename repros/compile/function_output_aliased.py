# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "A compiled autograd.Function gives a zero gradient if it returns the result of an in-place operation"
# source = "https://github.com/pytorch/pytorch/issues/180642"
# reach = "many"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the gradient through the Function is lost"
#
# [[tool.repro.remedy]]
# summary = "Return a clone from forward"
# args = ["--clone"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile"
# subclasses = "torch.autograd.Function"
# when = "compiled code applies the Function, and its forward returns the result of an in-place operation, or of a .to() or .contiguous() that changes nothing"
# ///
"""The loss is right, but nothing before the Function learns.

Dynamo returns the intermediate tensors of forward as extra outputs. Where one of them is the real
output under another name, autograd sends the gradient to that extra slot, and backward receives
zeros.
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


class Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        y = x * 2
        y += 1
        return y.clone() if "--clone" in sys.argv else y

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 2


def loss(x):
    return Affine.apply(x).sum()


x = torch.ones(3, requires_grad=True)
(expected,) = torch.autograd.grad(loss(x), x)
(got,) = torch.autograd.grad(torch.compile(loss, backend="aot_eager", fullgraph=True)(x), x)
assert got.equal(expected), f"the gradient through the Function is lost: {got}"
