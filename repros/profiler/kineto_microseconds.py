# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Raw profiler events lost start_us and duration_us"
# source = "measured: 2.3.1 against 2.4.1; no report found"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "AttributeError"
# match = "no attribute 'duration_us'"
#
# [[tool.repro.remedy]]
# summary = "Call duration_ns() or start_ns(), and divide by 1000"
# args = ["--ns"]
#
# [[tool.repro.trigger]]
# uses = ["torch.autograd.KinetoEvent.{duration_us,start_us,trace_start_us}()", "torch.{profiler,autograd.profiler}.profile"]
#
# [tool.repro.in_reports]
# needs = 'KinetoEvent'
# ///
"""Code that reads kineto_results for speed fails on each event.

The raw events now count in nanoseconds, under new method names.
"""

import sys

import torch

with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
    torch.ones(2).sin()
events = profiler.profiler.kineto_results.events()
times = [
    event.duration_ns() / 1000 if "--ns" in sys.argv else event.duration_us() for event in events
]
assert times and min(times) >= 0
