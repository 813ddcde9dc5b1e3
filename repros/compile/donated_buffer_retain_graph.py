# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "backward(retain_graph=True) through a compiled model raises about donated buffers"
# source = "https://github.com/pytorch/pytorch/pull/130580"
# reach = "many"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "compiled with non-empty donated buffers"
#
# [[tool.repro.remedy]]
# summary = "Set torch._functorch.config.donated_buffer = False"
# args = ["--no-donation"]
#
# [[tool.repro.trigger]]
# uses = ["torch.Tensor.backward(retain_graph@1=True)", "torch.compile"]
# when = "the retained graph runs through compiled code whose backward has already run without it"
#
# [[tool.repro.trigger]]
# uses = ["torch.autograd.{grad,backward}(retain_graph=True)", "torch.compile"]
# when = "the retained graph runs through compiled code whose backward has already run without it"
# ///
"""A step that keeps its graph fails if an earlier step of the compiled model did not.

The backward graph is compiled at the first backward pass. If that frees its graph, the compiled
code is allowed to overwrite the saved activations, and later refuses retain_graph=True. A job that
logs the gradient of each loss now and then, or starts a second loss late, fails at that step.
"""

import sys

import torch
import torch._functorch.config
from torch._dynamo.utils import counters

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

if "--no-donation" in sys.argv:
    torch._functorch.config.donated_buffer = False


def loss_of(weight):
    return (weight @ weight).sin().cos().sum()


compiled = torch.compile(loss_of, backend="aot_eager")
weight = torch.ones(2, 2, requires_grad=True)
compiled(weight).backward()

(gradient,) = torch.autograd.grad(compiled(weight), weight, retain_graph=True)
(expected,) = torch.autograd.grad(loss_of(weight), weight)
assert torch.allclose(gradient, expected), "the gradient is wrong"
assert counters["stats"]["unique_graphs"], "nothing was compiled"
