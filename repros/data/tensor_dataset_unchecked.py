# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "TensorDataset accepts tensors of different lengths"
# source = "https://github.com/pytorch/pytorch/pull/171795"
# reach = "few"
# ranks = 1
# tags = ["silent", "dataloader"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = '3 inputs were paired with 5 labels'
#
# [[tool.repro.remedy]]
# summary = "Compare the lengths yourself"
# args = ["--compare"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.data.TensorDataset(@1=...)"
# when = "the tensors can differ in length, and you rely on TensorDataset to say so"
# ///
"""Inputs that were filtered without their labels are paired with the wrong ones, without an error.

The assert on the lengths was rewritten as a condition that can never hold.
"""

import sys

import torch
from torch.utils.data import TensorDataset

labels = torch.arange(5)
inputs = labels[labels % 2 == 0].float()
try:
    if "--compare" in sys.argv and len(inputs) != len(labels):
        raise ValueError("the lengths differ")
    dataset = TensorDataset(inputs, labels)
except (AssertionError, ValueError):
    dataset = None
assert dataset is None, f"{len(inputs)} inputs were paired with {len(labels)} labels: {dataset[:3]}"
