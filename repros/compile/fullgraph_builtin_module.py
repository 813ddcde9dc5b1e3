# /// script
# dependencies = ["torch>=2.2"]
#
# [tool.repro]
# title = "Module.compile(fullgraph=True) raises on a Sequential or another module from torch.nn"
# source = "https://github.com/pytorch/pytorch/pull/177809"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "fullgraph=True found no compiled frames"
#
# [[tool.repro.remedy]]
# summary = "Wrap the module with torch.compile(module)"
# args = ["--wrap"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.Module.compile(fullgraph=True)"
# when = "the module's forward is torch's own, as with Sequential or TransformerEncoderLayer"
#
# [tool.repro.in_reports]
# unless = 'dispatch mode present'
# ///
"""model.compile(fullgraph=True) fails with "found no compiled frames" on a Sequential.

Module.compile hands Dynamo the module's _call_impl, and Dynamo skips frames that lie in torch.nn.
So a model made only of torch's own modules ran uncompiled, without a word. Once fullgraph=True
began to demand that compiled code runs, that became an error. Later releases compile such a model.
"""

import sys

import torch
from torch import nn

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

model = nn.Sequential(nn.Linear(2, 2), nn.ReLU())
x = torch.ones(2)
expected = model(x)

if "--wrap" in sys.argv:
    model = torch.compile(model, backend="eager", fullgraph=True)
else:
    model.compile(backend="eager", fullgraph=True)
assert torch.allclose(model(x), expected), "the output is wrong"
