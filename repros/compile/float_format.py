# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "Formatting a float argument in compiled code raises once its value changes"
# source = "https://github.com/pytorch/pytorch/issues/197093"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "InternalTorchDynamoError"
# match = "Unknown format code 'f' for object of type 'str'"
#
# [[tool.repro.symptom]]
# raises = "Unsupported"
# match = "BUILD_STRING type error"
#
# [[tool.repro.remedy]]
# summary = "Set torch._dynamo.config.specialize_float = True"
# args = ["--specialize"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile"
# in_file = '^( *)(?:@torch\.compile.*\n *def |def forward\().*\n(?:\1[ )].*\n|\n)*?\1 .*\{[\w.]+:\.\d+f\}'
# when = "compiled code formats a Python float that changes between calls"
# ///
"""An f-string such as f"{temperature:.1f}" works in the first call and raises in the second.

A float that changes between calls used to be compiled anew for each value. It now becomes a symbol,
and Dynamo applies the format to the symbol's name.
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

if "--specialize" in sys.argv:
    torch._dynamo.config.specialize_float = True


def forward(logits, temperature):
    return {f"t={temperature:.1f}": logits / temperature}


compiled = torch.compile(forward, backend="eager", fullgraph=True)
logits = torch.ones(2)
for temperature in (2.0, 0.5):
    got, expected = compiled(logits, temperature), forward(logits, temperature)
    torch.testing.assert_close(got, expected)
