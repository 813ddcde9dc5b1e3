# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "The angle of the real number -0.0 is pi, and no longer 0"
# source = "torch's operator samples, 2.13.0 against 2.16.0"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "a zero has the angle"
#
# [[tool.repro.remedy]]
# summary = "Add 0.0 first, which makes a negative zero positive"
# args = ["--add-zero"]
#
# [[tool.repro.trigger]]
# uses = "torch.angle()"
# when = "the input is real and holds -0.0, as a masked negative number does"
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.angle()"
# when = "the input is real and holds -0.0, as a masked negative number does"
# ///
"""The phase of a real signal is pi where a negative sample was masked out.

A negative number times zero is -0.0, whose sign angle now reads.
"""

import sys

import torch

masked = torch.tensor([-2.0, 3.0]) * torch.tensor([0.0, 1.0])
phase = torch.angle(masked + 0.0 if "--add-zero" in sys.argv else masked)
assert phase.tolist() == [0, 0], f"a zero has the angle {phase[0]}"
