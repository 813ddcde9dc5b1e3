# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "Backward fails when a compiled graph returns an expanded tensor"
# source = "https://github.com/pytorch/pytorch/issues/184088"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "more than one element of the written-to tensor"
# at = "_aot_autograd"
#
# [[tool.repro.remedy]]
# summary = "Call .contiguous() on the expanded tensor"
# args = ["--contiguous"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile"
# in_file = '^( *)(?:@torch\.compile.*\n *def |def forward\().*\n(?:\1[ )].*\n|\n)*?\1 .*\.expand(_as)?\('
# when = "the expanded tensor needs a gradient, and is returned by compiled code or is alive at a graph break"
# ///
"""Backward raises "more than one element of the written-to tensor refers to a single memory ...".

AOTAutograd expects the gradient of an output to have that output's strides, and copies it into such
a tensor. An expanded output has a stride of zero, so the copy is refused.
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


def forward(x):
    pooled = x.mean(0, keepdim=True).expand_as(x)
    return pooled.contiguous() if "--contiguous" in sys.argv else pooled


x = torch.rand(3, 4, requires_grad=True)
upstream = torch.rand(3, 4)
expected = torch.autograd.grad(forward(x), x, upstream)
got = torch.autograd.grad(
    torch.compile(forward, backend="aot_eager", fullgraph=True)(x), x, upstream
)
torch.testing.assert_close(got, expected)
