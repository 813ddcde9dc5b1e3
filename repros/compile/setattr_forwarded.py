# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "A module attached to a compiled model ends up in the inner model's checkpoint"
# source = "torch/_dynamo/eval_frame.py, 2.3.1 against 2.6.0"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the checkpoint has other keys"
#
# [[tool.repro.remedy]]
# summary = "Keep the extra module beside the compiled model, not on it"
# args = ["--beside"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile(model@0=not function)"
# when = "a module or parameter is assigned to an attribute of the compiled model"
# ///
"""Assigning a module to a compiled model adds it to the original model too.

The wrapper used to keep what was assigned to it. It now forwards assignments to the module inside.
That module's state_dict, which is what people save to avoid the _orig_mod prefix, gains keys, and
no longer loads strictly into a new model.
"""

import sys

import torch
from torch import nn

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

model = nn.Linear(2, 2)
compiled = torch.compile(model, backend="eager")
probe = nn.Linear(2, 1)
if "--beside" not in sys.argv:
    compiled.probe = probe

keys = list(model.state_dict())
assert keys == ["weight", "bias"], f"the checkpoint has other keys: {keys}"
