# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Training overwrites the state dict that an optimizer was loaded from"
# source = "https://github.com/pytorch/pytorch/issues/196083"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent", "optimizer", "resume"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "training changed the snapshot"
#
# [[tool.repro.remedy]]
# summary = "Load a deep copy of the snapshot"
# args = ["--copy"]
#
# [[tool.repro.trigger]]
# uses = "torch.optim.Optimizer.load_state_dict()"
# when = "the dict is used again after a step, and its tensors already have the parameters' device and dtype"
# ///
"""A snapshot kept in memory for rolling back is only good for one rollback.

Optimizer.load_state_dict used to copy its argument deeply. It now adopts each tensor that needs no
cast, so later steps write into the snapshot. Two optimizers loaded from one dict share their state
likewise.
"""

import copy
import sys

import torch

weight = torch.nn.Parameter(torch.zeros(1))
weight.grad = torch.ones(1)
optimizer = torch.optim.SGD([weight], lr=0.1, momentum=0.5)
optimizer.step()
snapshot = copy.deepcopy(optimizer.state_dict())

optimizer.load_state_dict(copy.deepcopy(snapshot) if "--copy" in sys.argv else snapshot)
optimizer.step()

kept = snapshot["state"][0]["momentum_buffer"].item()
assert kept == 1, f"training changed the snapshot: its momentum is {kept}, not 1"
