# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Adam turns into AdamW when it loads the state of an AdamW"
# source = "measured: 2.6.0 against 2.7.1; the classes were merged for https://github.com/pytorch/pytorch/issues/104899"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent", "optimizer", "resume"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = 'Adam decayed the weight as AdamW does'
#
# [[tool.repro.remedy]]
# summary = "Set decoupled_weight_decay to False in each group after loading"
# args = ["--reset"]
#
# [[tool.repro.trigger]]
# uses = ["torch.optim.Adam(weight_decay@4=...)", "torch.optim.AdamW", "torch.optim.Optimizer.load_state_dict()"]
# when = "an Adam loads a state that an AdamW saved"
# ///
"""A run that switches from AdamW to Adam, and keeps the moments, goes on with AdamW's decay.

The class decided how weights decay. Now an option of each parameter group does, and
load_state_dict takes the options from the checkpoint.
"""

import sys

import torch

weight = torch.nn.Parameter(torch.tensor([10.0]))
saved = torch.optim.AdamW([weight], lr=0.1, weight_decay=0.5).state_dict()
optimizer = torch.optim.Adam([weight], lr=0.1, weight_decay=0.5)
optimizer.load_state_dict(saved)
if "--reset" in sys.argv:
    for group in optimizer.param_groups:
        group["decoupled_weight_decay"] = False

weight.grad = torch.zeros(1)
optimizer.step()
got = weight.item()  # the decay is Adam's whole gradient, and its first step has the length lr
assert abs(got - 9.9) < 1e-5, f"Adam decayed the weight as AdamW does: {got}"
