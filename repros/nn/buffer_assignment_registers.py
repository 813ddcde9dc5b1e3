# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Assigning to a buffer calls a subclass's register_buffer"
# source = "https://github.com/pytorch/pytorch/pull/125971"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent", "buffers"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = 'the assignment went through register_buffer'
#
# [[tool.repro.remedy]]
# summary = "Change the buffer in place"
# args = ["--in-place"]
#
# [[tool.repro.trigger]]
# subclasses = "torch.nn.Module"
# overrides = ["register_buffer"]
# when = "a buffer is assigned to later, and the override does more than pass it on"
# ///
"""A module that notes each buffer's initial value in register_buffer no longer resets to it.

__setattr__ wrote to the table of buffers directly. Since nn.Buffer was added it calls
register_buffer, so an override runs on every assignment, and one that assigns recurses.
"""

import sys

import torch
from torch import nn


class Meter(nn.Module):
    def __init__(self):
        super().__init__()
        self.initial = {}
        self.register_buffer("total", torch.zeros(()))

    def register_buffer(self, name, tensor, persistent=True):
        self.initial[name] = tensor.clone()
        super().register_buffer(name, tensor, persistent)

    def reset(self):
        for name, value in self.initial.items():
            getattr(self, name).copy_(value)


meter = Meter()
if "--in-place" in sys.argv:
    meter.total.add_(3)
else:
    meter.total = meter.total + 3
meter.reset()
assert meter.total == 0, f"the assignment went through register_buffer: reset gave {meter.total}"
