# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "The profilers no longer take use_cuda"
# source = "https://github.com/pytorch/pytorch/pull/192543"
# reach = "many"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "unexpected keyword argument 'use_cuda'"
#
# [[tool.repro.remedy]]
# summary = "Drop use_cuda; ask for the GPU with use_device or activities"
# args = ["--drop"]
#
# [[tool.repro.trigger]]
# uses = "torch.autograd.profiler.profile(use_cuda=...)"
#
# [[tool.repro.trigger]]
# uses = "torch.profiler.profile(use_cuda=...)"
# ///
"""Passing use_cuda to a profiler raises, even when it is False.

The argument was removed from both torch.profiler and torch.autograd.profiler.
"""

import sys

import torch

if "--drop" in sys.argv:
    profiler = torch.autograd.profiler.profile()
else:
    profiler = torch.autograd.profiler.profile(use_cuda=torch.cuda.is_available())
with profiler:
    torch.ones(2).sin()
assert "aten::sin" in [event.name for event in profiler.function_events]
