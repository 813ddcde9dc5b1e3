# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A helper that GradScaler subclasses import left torch.cuda.amp"
# source = "https://github.com/learning-at-home/hivemind/issues/610"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["import"]
#
# [[tool.repro.symptom]]
# raises = "ImportError"
# match = "cannot import name '_refresh_per_optimizer_state'"
#
# [[tool.repro.remedy]]
# summary = "Import it from torch.amp.grad_scaler"
# args = ["--moved"]
#
# [[tool.repro.trigger]]
# uses = "torch.cuda.amp.grad_scaler._refresh_per_optimizer_state"
# ///
"""A library with its own GradScaler.update fails at import.

Such an update ends by resetting the scaler's notes on each optimizer, with a private helper. The
scaler moved to torch.amp, and the old module does not re-export the helper.
"""

import collections
import sys

import torch

if "--moved" in sys.argv:
    from torch.amp.grad_scaler import _refresh_per_optimizer_state
else:
    from torch.cuda.amp.grad_scaler import _refresh_per_optimizer_state

optimizer = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], lr=1.0)
states = collections.defaultdict(_refresh_per_optimizer_state)
assert states[id(optimizer)]["found_inf_per_device"] == {}
