# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Softmax refuses a dim that is a NumPy integer or a tensor"
# source = "torch/nn/modules/activation.py, 2.13.0 against 2.16.0"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "dim must be an int or None"
#
# [[tool.repro.remedy]]
# summary = "Convert it with int()"
# args = ["--int"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.Softmax()"
# in_file = 'Softmax\((dim\s*=\s*)?(?!dim\s*=|None)[A-Za-z_]'
# when = "dim is a NumPy integer or a tensor"
# ///
"""A Softmax whose dim is read from an array of settings can no longer be built."""

import sys

import torch

axis = torch.tensor([1, 0])[0]
layer = torch.nn.Softmax(int(axis) if "--int" in sys.argv else axis)
assert layer(torch.zeros(1, 4)).tolist() == [[0.25] * 4]
