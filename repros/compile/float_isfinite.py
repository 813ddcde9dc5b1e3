# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "math.isfinite on a float argument breaks the compiled graph once its value changes"
# source = "measured: 2.5.1 against 2.6.0; torch/_dynamo/config.py, specialize_float"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "Unsupported"
# match = 'returned non-Tensor[\s\S]*built-in function isfinite'
#
# [[tool.repro.remedy]]
# summary = "Set torch._dynamo.config.specialize_float = True"
# args = ["--specialize"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile(fullgraph=True)"
# in_file = 'math\.isfinite\('
# when = "compiled code calls it on a Python float that changes between calls"
# ///
"""A check of a float argument compiles for the first value and raises for the second.

A float that changes between calls becomes a symbol, and Dynamo cannot put math.isfinite of a symbol
into the graph. Without fullgraph=True it breaks the graph there.
"""

import math
import sys

import torch

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

if "--specialize" in sys.argv:
    torch._dynamo.config.specialize_float = True


def soften(logits, temperature):
    if not math.isfinite(temperature):
        return torch.zeros_like(logits)
    return logits / temperature


compiled = torch.compile(soften, backend="eager", fullgraph=True)
logits = torch.ones(2)
for temperature in (2.0, 0.5):
    torch.testing.assert_close(compiled(logits, temperature), soften(logits, temperature))
