# /// script
# dependencies = ["torch>=2.5"]
#
# [tool.repro]
# title = "set_submodule refuses to replace an attribute that is not a module"
# source = "torch/nn/modules/module.py, 2.6.0 against 2.9.1"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "AttributeError"
# match = "`adapter` is not an nn.Module"
#
# [[tool.repro.remedy]]
# summary = "Assign the attribute, or use setattr"
# args = ["--assign"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.Module.set_submodule()"
# when = "the target holds a placeholder such as None"
# ///
"""An adapter can no longer be put into a place that a block keeps free with None."""

import sys

from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.adapter = None


block, adapter = Block(), nn.Identity()
if "--assign" in sys.argv:
    block.adapter = adapter
else:
    block.set_submodule("adapter", adapter)
assert list(block.children()) == [adapter]
