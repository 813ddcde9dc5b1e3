# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "to_empty fails on a module that overrides _apply(fn)"
# source = "torch/nn/modules/module.py, 2.0.1 against 2.6.0"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "unexpected keyword argument 'recurse'"
#
# [[tool.repro.remedy]]
# summary = "Accept recurse in _apply, and pass it on"
# args = ["--recurse"]
#
# [[tool.repro.trigger]]
# subclasses = "torch.nn.Module"
# overrides = ["_apply"]
# when = "_apply does not take recurse, and to_empty is called on that module, as FSDP does for one built on the meta device"
#
# [tool.repro.in_reports]
# needs = '\b_apply\('
# ///
"""A module that moves a plain tensor along in _apply cannot be materialized.

to_empty now passes recurse to _apply. to(), cuda() and float() still do not.
"""

import sys

import torch
from torch import nn


class Table(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.ones(2, device="meta")

    if "--recurse" in sys.argv:

        def _apply(self, fn, recurse=True):
            self.table = fn(self.table)
            return super()._apply(fn, recurse)

    else:

        def _apply(self, fn):
            self.table = fn(self.table)
            return super()._apply(fn)


assert not Table().to_empty(device="cpu").table.is_meta
