# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "load_state_dict no longer takes the first element of a vector for a scalar parameter"
# source = "https://github.com/pytorch/pytorch/pull/166335"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["checkpoint"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'size mismatch for \S+: copying a param with shape torch\.Size\(\[\d+\]\) from checkpoint, the shape in current model is torch\.Size\(\[\]\)'
#
# [[tool.repro.remedy]]
# summary = "Reduce the saved vector to one value before loading"
# args = ["--first"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.Parameter()", "torch.nn.Module.load_state_dict()"]
# in_file = 'Parameter\(\s*torch\.(tensor\(\s*-?[\d.]+\s*\)|(ones|zeros)\((\(\)|\[\])\))'
# when = "the checkpoint holds a vector of several elements for this scalar"
# ///
"""A checkpoint with one temperature for each head no longer loads into a model that has only one.

A rule for very old checkpoints, in which a scalar had one dimension, took the first element of any
vector. It now applies only to a vector of length 1.
"""

import sys

import torch
from torch import nn

model = nn.Module()
model.temperature = nn.Parameter(torch.tensor(1.0))
saved = {"temperature": torch.full((4,), 0.5)}
if "--first" in sys.argv:
    saved["temperature"] = saved["temperature"][0]

model.load_state_dict(saved)
assert model.temperature.item() == 0.5
