# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "capture_pre_autograd_graph can no longer be imported"
# source = "https://github.com/pytorch/pytorch/pull/143426"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "ImportError"
# match = "cannot import name 'capture_pre_autograd_graph'"
#
# [[tool.repro.remedy]]
# summary = "Use torch.export.export(model, inputs).module()"
# args = ["--export"]
#
# [[tool.repro.trigger]]
# uses = "torch._export.capture_pre_autograd_graph"
# ///
"""The first step of the older recipes for PT2E quantization fails at its import.

capture_pre_autograd_graph was a stopgap until export could produce a graph for training, and was
then removed.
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

model, x = torch.nn.Sequential(torch.nn.Linear(2, 2)), torch.ones(4, 2)
if "--export" in sys.argv:
    captured = torch.export.export(model, (x,)).module()
else:
    from torch._export import capture_pre_autograd_graph

    captured = capture_pre_autograd_graph(model, (x,))
assert torch.allclose(captured(x), model(x)), "the captured model is wrong"
