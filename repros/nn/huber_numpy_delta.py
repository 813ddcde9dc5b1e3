# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "HuberLoss refuses a delta that is a NumPy float32 or a tensor"
# source = "torch/nn/modules/loss.py, 2.9.1 against 2.13.0"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "delta must be a float or int"
#
# [[tool.repro.remedy]]
# summary = "Convert it with float()"
# args = ["--float"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.HuberLoss()"
# in_file = 'delta\s*=\s*[A-Za-z_(]'
# when = "delta is a NumPy float32 or a tensor"
# ///
"""A HuberLoss whose delta is computed from the data can no longer be built."""

import sys

import torch

errors = torch.tensor([1.0, 2.0, 6.0])
delta = errors.median()
criterion = torch.nn.HuberLoss(
    reduction="sum", delta=float(delta) if "--float" in sys.argv else delta
)
assert criterion(errors, torch.zeros(3)) == 0.5 + 2 + 2 * (6 - 1)
