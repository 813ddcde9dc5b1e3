# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "After one load with assign=True, every later load of that dict assigns too"
# source = "https://github.com/pytorch/pytorch/issues/188166"
# reach = "few"
# ranks = 1
# tags = ["silent", "checkpoint"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the two models share their weight"
#
# [[tool.repro.remedy]]
# summary = "Give the assigning load a deep copy of the dict"
# args = ["--copy"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.Module.load_state_dict(assign@2=True)"
# when = "the same dict is later loaded without assign"
# ///
"""A model and its reference copy share their weights after both were loaded from one state dict.

assign=True is passed down to submodules by writing it into the dict's _metadata, where it stays.
The next load of that dict reads it there, and adopts the tensors where it should copy them.
"""

import copy
import sys

import torch
from torch import nn

state = nn.Linear(1, 1).state_dict()
policy, reference = nn.Linear(1, 1, device="meta"), nn.Linear(1, 1)
policy.load_state_dict(copy.deepcopy(state) if "--copy" in sys.argv else state, assign=True)
reference.load_state_dict(state)

before = reference.weight.item()
with torch.no_grad():
    policy.weight.add_(1)
assert reference.weight.item() == before, "the two models share their weight"
