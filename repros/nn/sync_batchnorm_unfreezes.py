# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "convert_sync_batchnorm puts frozen BatchNorm layers back in training mode"
# source = "https://github.com/pytorch/pytorch/pull/111998"
# reach = "some"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the frozen statistics moved"
#
# [[tool.repro.remedy]]
# summary = "Call eval() on the frozen layers after the conversion"
# args = ["--eval"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.SyncBatchNorm.convert_sync_batchnorm()", "torch.nn.Module.eval()"]
# when = "BatchNorm layers are put in eval mode before the conversion, and their mode is not set again"
# ///
"""A backbone's frozen statistics start to move after the conversion.

The new layers did not inherit the training flag of those they replace.
"""

import sys

import torch
from torch import nn

backbone = nn.BatchNorm1d(1)
backbone.eval()
backbone = nn.SyncBatchNorm.convert_sync_batchnorm(backbone)
if "--eval" in sys.argv:
    backbone.eval()
backbone(torch.tensor([[1.0], [3.0]]))
assert backbone.running_mean == 0, f"the frozen statistics moved: {backbone.running_mean}"
