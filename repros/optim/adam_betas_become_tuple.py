# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Adam turns a list of betas into a tuple, so a momentum schedule cannot assign to it"
# source = "torch/optim/adam.py, 2.9.1 against 2.13.0"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["optimizer"]
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "'tuple' object does not support item assignment"
#
# [[tool.repro.remedy]]
# summary = "Assign a new pair to the group's betas"
# args = ["--replace"]
#
# [[tool.repro.trigger]]
# uses = "torch.optim.{Adam,AdamW}(betas@2=list)"
# in_file = 'betas\W*\[[^\]]*\] *[-+*]?=[^=]'
# when = "the code assigns to one element of a group's betas, or changes the list later"
# ///
"""group["betas"][0] = value raises TypeError, although the optimizer was given a list.

The constructor used to keep the object that it was passed. It now builds a tuple from it.
"""

import sys

import torch

weight = torch.nn.Parameter(torch.zeros(1))
optimizer = torch.optim.Adam([weight], betas=[0.9, 0.999])
for group in optimizer.param_groups:
    if "--replace" in sys.argv:
        group["betas"] = (0.5, group["betas"][1])
    else:
        group["betas"][0] = 0.5

weight.sum().backward()
optimizer.step()
assert optimizer.state[weight]["exp_avg"].item() == 0.5
