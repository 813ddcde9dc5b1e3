# /// script
# dependencies = ["torch>=2.3", "setuptools"]
#
# [tool.repro]
# title = "A compiled function computes with an earlier value of a float argument"
# source = "https://github.com/pytorch/pytorch/issues/194976"
# reach = "some"
# ranks = 1
# tags = ["silent"]
# timeout = 300
# needs = {programs = ["g++"]}
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "an earlier limit was used"
#
# [[tool.repro.remedy]]
# summary = "Set torch._dynamo.config.specialize_float = True"
# args = ["--specialize"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile(backend=absent or 'inductor')"
# in_file = '\.(clamp|clip)_?\(.*\b(min|max)=-?[A-Za-z_]'
# when = "compiled code uses a Python float that changes between calls both in arithmetic and as a bound of clamp"
# ///
"""From its third value on, a changing float is ignored where it is a bound of clamp.

The float is an input of the graph for the multiplication, but a constant for clamp. Dynamo compiles
again for each value, yet the constant is not part of the key of the AOTAutograd cache, which
returns the code for the second value.
"""

import sys

import torch
from torch._inductor import config

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

config.cpp.vec_isa_ok = False  # Probing the processor's vector instructions takes long.
if "--specialize" in sys.argv:
    torch._dynamo.config.specialize_float = True


def clip(x, limit):
    return (x * limit).clamp(max=limit + 1)


compiled = torch.compile(clip, fullgraph=True)
x = torch.full((2,), 100.0)
for limit in (1.0, 2.0, 3.0):
    got = compiled(x, limit)
    assert got.equal(clip(x, limit)), f"an earlier limit was used: {got} for {limit}"
