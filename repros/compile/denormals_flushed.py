# /// script
# dependencies = ["torch>=2.2", "setuptools"]
#
# [tool.repro]
# title = "After one compiled call, the whole process takes denormal numbers for zero"
# source = "https://github.com/pytorch/pytorch/issues/135758"
# reach = "some"
# ranks = 1
# tags = ["silent"]
# timeout = 300
# needs = {programs = ["g++"]}
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "a tiny number became zero"
#
# [[tool.repro.remedy]]
# summary = "Call torch.set_flush_denormal(False) after compiling"
# args = ["--restore"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile"
# device = "cpu"
# when = "Inductor compiles for the CPU, and later code needs numbers below 1e-38"
# ///
"""Plain Python arithmetic on tiny numbers gives zero once Inductor has loaded a CPU kernel.

The kernel is linked with -ffast-math, whose start-up code sets the processor's flags for the thread.
"""

import sys

import torch
from torch._inductor import config

config.cpp.vec_isa_ok = False  # Probing the processor's vector instructions takes long.
tiny = sys.float_info.min
assert tiny / 4 * 4 == tiny
assert torch.compile(lambda x: x * 2 + 1, fullgraph=True)(torch.ones(2)).tolist() == [3, 3]
if "--restore" in sys.argv:
    torch.set_flush_denormal(False)
assert tiny / 4 * 4 == tiny, "a tiny number became zero"
