# /// script
# dependencies = ["torch>=2.3", "setuptools"]
#
# [tool.repro]
# title = "Inductor hands a mutating custom operator an input with other strides than eager mode does"
# source = "compiled against eager mode, 2.3.1 against 2.6.0"
# reach = "few"
# ranks = 1
# tags = ["silent"]
# timeout = 300
# needs = {programs = ["g++"]}
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the kernel read other memory"
#
# [[tool.repro.remedy]]
# summary = "Make the input contiguous before the call"
# args = ["--contiguous"]
#
# [[tool.repro.trigger]]
# uses = "torch.library.{Library,custom_op}()"
# in_file = 'Tensor\(\w!\)|mutates_args\s*=\s*[({\[]\s*[\x22\x27]'
# when = "a compiled model gives a transposed tensor to an operator that mutates an argument and reads memory directly"
# ///
"""A custom kernel that walks its input's memory gives another result once the model is compiled."""

import sys

import torch
from torch._inductor import config

config.cpp.vec_isa_ok = False  # Probing the processor's vector instructions takes long.
library = torch.library.Library("kernels", "DEF")
library.define("copy_memory(Tensor(a!) target, Tensor source) -> ()")


def copy_memory(target, source):
    target.copy_(source.as_strided(target.shape, target.stride()))


library.impl("copy_memory", copy_memory, "CPU")
library.impl("copy_memory", lambda target, source: None, "Meta")


def forward(source):
    target = torch.zeros(3, 3)
    torch.ops.kernels.copy_memory(target, source)
    return target + 1


source = torch.arange(9.0).view(3, 3).T
if "--contiguous" in sys.argv:
    source = source.contiguous()
got, expected = torch.compile(forward, fullgraph=True)(source), forward(source)
assert torch.equal(got, expected), f"the kernel read other memory: {got.tolist()}"
