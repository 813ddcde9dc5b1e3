# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.load refuses the state dict of SWALR"
# source = "https://github.com/pytorch/pytorch/issues/163105"
# reach = "few"
# ranks = 1
# tags = ["scheduler", "resume"]
#
# [[tool.repro.symptom]]
# raises = "UnpicklingError"
# match = "(?s)Weights only load failed.*(getattr|SWALR)"
#
# [[tool.repro.remedy]]
# summary = "Leave anneal_func out of the saved state"
# args = ["--drop"]
#
# [[tool.repro.trigger]]
# uses = ["torch.optim.swa_utils.SWALR", "torch.load(weights_only=absent or True)"]
# when = "the file holds the scheduler's state dict"
# ///
"""A checkpoint that holds only state dicts cannot be loaded if one of them is SWALR's.

Its state holds the annealing function, which the restricted unpickler behind torch.load's default
does not allow. Later releases save the strategy's name.
"""

import sys

import torch
from torch.optim.swa_utils import SWALR

optimizer = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], lr=1.0)
schedule = SWALR(optimizer, swa_lr=0.1)
optimizer.step()
schedule.step()
state = schedule.state_dict()
if "--drop" in sys.argv:
    del state["anneal_func"]
torch.save(state, "schedule.pt")

resumed = SWALR(optimizer, swa_lr=0.1)
resumed.load_state_dict(torch.load("schedule.pt"))
assert resumed.last_epoch == 1
