# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "AdamW became a subclass of Adam, so a type check takes it for Adam"
# source = "https://github.com/pytorch/pytorch/issues/104899"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["silent", "optimizer"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the rebuilt optimizer lost decoupled weight decay"
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "unexpected keyword argument 'decoupled_weight_decay'"
#
# [[tool.repro.remedy]]
# summary = "Test for AdamW before Adam, and give AdamW no decoupled_weight_decay"
# args = ["--adamw-first", "--leave-out"]
#
# [[tool.repro.trigger]]
# uses = ["torch.optim.Adam", "torch.optim.AdamW"]
# in_file = 'is(instance|subclass)\(([^)]*\bAdam\b|\w*opt\w*, [a-z_]+\))'
# when = "an isinstance or issubclass test for Adam is meant to leave out AdamW"
#
# [[tool.repro.trigger]]
# uses = "torch.optim.AdamW"
# in_file = '\*\*[\w.]*\.defaults\b'
# when = "an AdamW is built from another one's defaults"
# ///
"""Code that dispatches on an optimizer's class treats AdamW as Adam, and changes the weight decay.

Wrappers that swap in a fused or sharded optimizer ask isinstance which algorithm they were given.
AdamW now derives from Adam, so a test for Adam that comes first catches both. Its defaults also
hold Adam's decoupled_weight_decay, which AdamW itself refuses as an argument.
"""

import sys

import torch
from torch.optim import Adam, AdamW


def rebuild(optimizer, parameters):
    kinds = (AdamW, Adam) if "--adamw-first" in sys.argv else (Adam, AdamW)
    kind = next(kind for kind in kinds if isinstance(optimizer, kind))
    return kind(parameters, **{key: optimizer.defaults[key] for key in ("lr", "weight_decay")})


weight = torch.nn.Parameter(torch.tensor([10.0]))
optimizer = rebuild(AdamW([weight], lr=0.1, weight_decay=0.5), [weight])
weight.grad = torch.zeros(1)
optimizer.step()

got = weight.item()  # with no gradient, AdamW only multiplies by 1 - lr * weight_decay
assert abs(got - 9.5) < 1e-5, f"the rebuilt optimizer lost decoupled weight decay: {got}"

if "--leave-out" in sys.argv:
    optimizer.defaults.pop("decoupled_weight_decay", None)
assert AdamW([weight], **optimizer.defaults).param_groups[0]["lr"] == 0.1
