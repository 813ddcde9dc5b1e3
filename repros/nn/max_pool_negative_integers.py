# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "Max pooling of channels_last integers never gives less than zero"
# source = "https://github.com/pytorch/pytorch/issues/109586"
# reach = "few"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the maxima are wrong"
#
# [[tool.repro.remedy]]
# summary = "Make the tensor contiguous first"
# args = ["--contiguous"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.max_pool2d()"
# in_file = 'channels_last'
# when = "a channels_last tensor of negative integers is pooled"
# ///
"""A window of negative integers pools to zero if the tensor is channels_last.

The kernel for that layout starts each maximum of integers at zero.
"""

import sys

import torch

image = -torch.arange(1, 9).view(1, 2, 2, 2).contiguous(memory_format=torch.channels_last)
if "--contiguous" in sys.argv:
    image = image.contiguous()
maxima = torch.nn.functional.max_pool2d(image, 2).flatten().tolist()
assert maxima == [-1, -5], f"the maxima are wrong: {maxima}"
