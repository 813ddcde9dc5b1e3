# /// script
# dependencies = ["torch>=2.0", "numpy"]
#
# [tool.repro]
# title = "Decorating a function with set_grad_enabled no longer switches gradients off for the whole program"
# source = "https://github.com/pytorch/pytorch/pull/113359"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'call numpy\(\) on Tensor that requires grad'
#
# [[tool.repro.remedy]]
# summary = "Put the rest of the inference code under torch.no_grad()"
# args = ["--no-grad"]
#
# [[tool.repro.trigger]]
# uses = "torch.set_grad_enabled(@0=False)"
# when = "it is a decorator, and code outside the decorated function relies on gradients being off"
# ///
"""Code outside a function decorated with set_grad_enabled(False) starts to record gradients.

Building the decorator used to switch the mode off and leave it so. It now restores the mode, so
inference scripts that leaned on the leak keep graphs alive or fail in numpy().
"""

import contextlib
import sys

import torch
from torch import nn

model = nn.Linear(2, 2)


@torch.set_grad_enabled(False)
def predict(x):
    return model(x)


x = torch.ones(2)
with torch.no_grad() if "--no-grad" in sys.argv else contextlib.nullcontext():
    features = model(x).numpy()
assert features.tolist() == predict(x).tolist()
