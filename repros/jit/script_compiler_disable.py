# /// script
# dependencies = ["torch>=2.1,<2.16"]
#
# [tool.repro]
# title = "torch.jit.script cannot see the globals of a forward under compiler.disable(recursive=False)"
# source = "https://github.com/pytorch/pytorch/issues/160059"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'undefined value \w+:[\s\S]*external_utils'
#
# [[tool.repro.remedy]]
# summary = "Leave the decorator off whatever is scripted"
# args = ["--undecorated"]
#
# [[tool.repro.trigger]]
# uses = ["torch.compiler.disable(recursive@1=False)", "torch.jit.script"]
# when = "the disabled function is scripted, and uses a global name"
# ///
"""A module that opts out of torch.compile can no longer be scripted.

With recursive=False the decorator marked the function itself. It now returns a wrapper, and
TorchScript looks up the function's names in the wrapper's module.
"""

import sys

import torch
from torch import nn


def double(x):
    return 2 * x


class Model(nn.Module):
    def forward(self, x):
        return double(x)

    if "--undecorated" not in sys.argv:
        forward = torch.compiler.disable(forward, recursive=False)


assert torch.jit.script(Model())(torch.ones(1)).item() == 2
