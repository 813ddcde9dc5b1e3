# /// script
# dependencies = ["torch>=2.2", "numpy"]
#
# [tool.repro]
# title = "torch.export fails on a model that calls .numpy(), since it is no longer strict by default"
# source = "https://github.com/pytorch/pytorch/issues/148779"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = '\.numpy\(\) is not supported for tensor subclasses'
#
# [[tool.repro.remedy]]
# summary = "Pass strict=True"
# args = ["--strict"]
#
# [[tool.repro.trigger]]
# uses = "torch.export.export(strict=absent)"
# when = "the model relies on Dynamo, for instance to trace NumPy calls or to make is_dynamo_compiling() true"
#
# [tool.repro.in_reports]
# needs = 'non_strict_utils'
# ///
"""A model with a NumPy step no longer exports: ".numpy() is not supported for tensor subclasses".

export used to trace with Dynamo, which translates NumPy calls into torch's. By default it now runs
the model's Python on fake tensors. For the same reason, torch.compiler.is_dynamo_compiling() is now
false during an export.
"""

import sys

import numpy as np
import torch

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


class Features(torch.nn.Module):
    def forward(self, x):
        return torch.from_numpy(np.sqrt(x.numpy()))


if "--strict" in sys.argv:
    program = torch.export.export(Features(), (torch.ones(2),), strict=True)
else:
    program = torch.export.export(Features(), (torch.ones(2),))
assert program.module()(torch.tensor([4.0, 9.0])).tolist() == [2, 3], "the program is wrong"
