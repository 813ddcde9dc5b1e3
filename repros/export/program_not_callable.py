# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "An ExportedProgram can no longer be called"
# source = "https://github.com/pytorch/tutorials/issues/2805"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "Unable to call ExportedProgram directly"
#
# [[tool.repro.remedy]]
# summary = "Call its module()"
# args = ["--module"]
#
# [[tool.repro.trigger]]
# uses = "torch.export.{export,load}()"
# when = "the exported program itself is called"
# ///
"""Code that checks an exported program by calling it raises."""

import sys

import torch

x = torch.tensor([-1.0, 2.0])
program = torch.export.export(torch.nn.ReLU(), (x,))
runnable = program.module() if "--module" in sys.argv else program
assert runnable(x).tolist() == [0, 2]
