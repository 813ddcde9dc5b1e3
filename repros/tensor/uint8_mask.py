# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "masked_fill refuses a uint8 mask"
# source = "https://github.com/pytorch/pytorch/pull/96594"
# reach = "many"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "only supports boolean masks"
#
# [[tool.repro.remedy]]
# summary = "Convert the mask with .bool()"
# args = ["--bool"]
#
# [[tool.repro.trigger]]
# uses = ["torch.Tensor.{masked_fill,masked_fill_,masked_select,masked_scatter,masked_scatter_}()", "torch.{uint8,ByteTensor}"]
# when = "the mask has dtype uint8"
#
# [[tool.repro.trigger]]
# uses = ["torch.Tensor.{masked_fill,masked_fill_,masked_select,masked_scatter,masked_scatter_}()", "torch.Tensor.byte()"]
# when = "the mask has dtype uint8"
#
# [[tool.repro.trigger]]
# uses = ["torch.{masked_fill,masked_select,masked_scatter}()", "torch.{uint8,ByteTensor}"]
# when = "the mask has dtype uint8"
#
# [[tool.repro.trigger]]
# uses = ["torch.{masked_fill,masked_select,masked_scatter}()", "torch.Tensor.byte()"]
# when = "the mask has dtype uint8"
# ///
"""A causal mask made as uint8 is an error where it was a warning.

masked_fill, masked_select and masked_scatter now take only boolean masks.
"""

import sys

import torch

mask = torch.ones(2, 2, dtype=torch.uint8).triu(1)
scores = torch.ones(2, 2).masked_fill(mask.bool() if "--bool" in sys.argv else mask, 0)
assert scores.tolist() == [[1, 0], [1, 1]]
