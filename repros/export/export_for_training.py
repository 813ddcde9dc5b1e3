# /// script
# dependencies = ["torch>=2.5"]
#
# [tool.repro]
# title = "torch.export.export_for_training is gone"
# source = "https://github.com/pytorch/pytorch/pull/171714"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "AttributeError"
# match = "no attribute 'export_for_training'"
#
# [[tool.repro.remedy]]
# summary = "Use torch.export.export, which gives the same graph"
# args = ["--export"]
#
# [[tool.repro.trigger]]
# uses = "torch.export.export_for_training"
# ///
"""Calling export_for_training raises AttributeError.

It was the advised replacement for capture_pre_autograd_graph, and was removed in its turn once
export produced the same graph.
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
export = torch.export.export if "--export" in sys.argv else torch.export.export_for_training
assert torch.allclose(export(model, (x,)).module()(x), model(x)), "the program is wrong"
