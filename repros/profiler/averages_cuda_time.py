# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Averaged profiler events lost their cuda_time_total and cuda_memory_usage"
# source = "https://github.com/pytorch/pytorch/pull/123247"
# reach = "many"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "AttributeError"
# match = "'FunctionEventAvg' object has no attribute 'self_cuda_time_total'"
#
# [[tool.repro.remedy]]
# summary = "Read self_device_time_total, and the other names with device in place of cuda"
# args = ["--device"]
#
# [[tool.repro.trigger]]
# uses = ["torch.autograd.profiler_util.FunctionEventAvg.{self_cuda_time_total,cuda_time_total,cuda_memory_usage,self_cuda_memory_usage}", "torch.profiler.profile.key_averages()"]
#
# [tool.repro.in_reports]
# needs = 'FunctionEventAvg'
# ///
"""Summing self_cuda_time_total over key_averages() raises.

The attributes were renamed from cuda to device. Single events and the sort keys of table() kept the
old names, but averages did not.
"""

import sys

import torch

with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
    torch.ones(2).sin()
rows = profiler.key_averages()
if "--device" in sys.argv:
    total = sum(row.self_device_time_total for row in rows)
else:
    total = sum(row.self_cuda_time_total for row in rows)
assert rows and total == 0
