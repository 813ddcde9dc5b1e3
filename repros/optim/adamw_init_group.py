# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "AdamW._init_group lost its amsgrad argument, which breaks subclasses with their own step"
# source = "https://github.com/pytorch/pytorch/pull/143710"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["optimizer"]
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = '_init_group\(\) takes 8 positional arguments but 9 were given'
#
# [[tool.repro.remedy]]
# summary = "Do the extra work around super().step()"
# args = ["--delegate"]
#
# [[tool.repro.trigger]]
# subclasses = "torch.optim.AdamW"
# overrides = ["step"]
# inherits = ["_init_group"]
# when = "step calls self._init_group and passes amsgrad"
#
# [[tool.repro.trigger]]
# subclasses = "torch.optim.AdamW"
# overrides = ["_init_group"]
# inherits = ["step"]
# when = "the override takes amsgrad"
# ///
"""A subclass of AdamW whose step calls _init_group raises TypeError.

Such subclasses gather the parameters and their state with the private helper, and then run an
update of their own. AdamW now inherits the helper from Adam, whose version reads amsgrad from the
group.
"""

import sys

import torch
from torch.optim.adamw import adamw


class ClampedAdamW(torch.optim.AdamW):
    @torch.no_grad()
    def step(self):
        if "--delegate" in sys.argv:
            super().step()
        else:
            for group in self.param_groups:
                params, grads, *state = [], [], [], [], [], []
                self._init_group(group, params, grads, False, *state)
                options = {key: group[key] for key in ("lr", "eps", "weight_decay", "maximize")}
                adamw(params, grads, *state, amsgrad=False, beta1=0.9, beta2=0.999, **options)
        for group in self.param_groups:
            for param in group["params"]:
                param.clamp_(min=0)


weight = torch.nn.Parameter(torch.tensor([0.0, 1.0]))
weight.sum().backward()
ClampedAdamW([weight], lr=0.5, weight_decay=0).step()
assert torch.allclose(weight, torch.tensor([0.0, 0.5]))
