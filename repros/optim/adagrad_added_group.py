# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Adagrad has no state for a parameter group that is added later"
# source = "https://github.com/pytorch/pytorch/issues/53712"
# reach = "few"
# ranks = 1
# tags = ["optimizer"]
#
# [[tool.repro.symptom]]
# raises = "KeyError"
# match = "'sum'"
#
# [[tool.repro.remedy]]
# summary = "Give the optimizer every group when it is built"
# args = ["--up-front"]
#
# [[tool.repro.trigger]]
# uses = "torch.optim.Adagrad.add_param_group()"
# ///
"""Adagrad.step raises KeyError after a layer is unfrozen with add_param_group.

Adagrad makes its accumulators in the constructor, where other optimizers make their state at a
parameter's first step. Later releases make what is missing.
"""

import sys

import torch

head, backbone = torch.nn.Parameter(torch.zeros(1)), torch.nn.Parameter(torch.zeros(1))
if "--up-front" in sys.argv:
    optimizer = torch.optim.Adagrad([{"params": [head]}, {"params": [backbone]}], lr=0.5)
else:
    optimizer = torch.optim.Adagrad([head], lr=0.5)
    optimizer.add_param_group({"params": [backbone]})

(head + backbone).sum().backward()
optimizer.step()
assert abs(backbone.item() + 0.5) < 1e-6
