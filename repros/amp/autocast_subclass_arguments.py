# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A subclass of torch.cuda.amp.autocast cannot take arguments of its own"
# source = "torch/cuda/amp/autocast_mode.py, 2.9.1 against 2.13.0"
# reach = "few"
# ranks = 1
# tags = ["autocast"]
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = '__new__\(\) got an unexpected keyword argument'
#
# [[tool.repro.remedy]]
# summary = "Derive from torch.autocast, and pass the device type"
# args = ["--generic"]
#
# [[tool.repro.trigger]]
# subclasses = "torch.{cuda,cpu}.amp.autocast"
# overrides = ["__init__"]
# inherits = ["__new__"]
# when = "the constructor is given an argument other than enabled, dtype and cache_enabled, on Python before 3.13"
#
# [tool.repro.in_reports]
# needs = 'autocast\.__new__'
# ///
"""Building a subclass of the per-device autocast with a keyword of its own raises TypeError.

To mark the whole class as deprecated, torch gave it a __new__ with autocast's three parameters, on
Python before 3.13. Python passes the subclass's arguments to that too. The CPU and CUDA classes are
alike.
"""

import sys

import torch

if "--generic" in sys.argv:

    class Precision(torch.autocast):
        def __init__(self, name):
            super().__init__("cpu", enabled=name == "mixed")
else:

    class Precision(torch.cpu.amp.autocast):
        def __init__(self, name):
            super().__init__(enabled=name == "mixed")


with Precision(name="mixed"):
    assert (torch.eye(2) @ torch.eye(2)).dtype == torch.bfloat16
