# /// script
# dependencies = ["torch>=2.3", "setuptools"]
#
# [tool.repro]
# title = "Inductor's C++ does not compile for a strided assignment of looked-up rows"
# source = "https://github.com/vllm-project/vllm/issues/40972"
# reach = "few"
# ranks = 1
# timeout = 300
# needs = {programs = ["g++"]}
#
# [[tool.repro.symptom]]
# raises = "InductorError"
# match = 'no matching function for call to .*VecMask\(int'
#
# [[tool.repro.remedy]]
# summary = "Turn off vectorization with torch._inductor.config.cpp.simdlen = 1"
# args = ["--no-vectors"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile(backend=absent or 'inductor')"
# in_file = '\[\.\.\., *\w*:\w*:\w+\] = '
# device = "cpu"
# when = "compiled code assigns rows that it looked up with a tensor to a slice with a step"
# ///
"""Interleaving rows of a table, as multimodal rotary embeddings do, ends in CppCompileError.

The tail of the vectorized loop has a scalar mask, and the generated code uses it as a vector. A
processor for which Inductor does not vectorize is not affected.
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


def interleave(table, positions):
    rows = table[positions]
    mixed = rows[0].clone()
    mixed[..., 1::3] = rows[1, ..., 1::3]
    mixed[..., 2::3] = rows[2, ..., 2::3]
    return mixed


if "--no-vectors" in sys.argv:
    config.cpp.simdlen = 1
table = torch.rand(32, 20)
positions = torch.arange(21).view(3, 7)
got = torch.compile(interleave, fullgraph=True)(table, positions)
torch.testing.assert_close(got, interleave(table, positions))
