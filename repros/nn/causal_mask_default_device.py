# /// script
# dependencies = ["torch>=2.2"]
#
# [tool.repro]
# title = "generate_square_subsequent_mask follows the default device and dtype"
# source = "https://github.com/pytorch/pytorch/pull/137654"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent", "init"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = 'the causal mask is on meta'
#
# [[tool.repro.remedy]]
# summary = "Pass device and dtype"
# args = ["--explicit"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.Transformer.generate_square_subsequent_mask(device@1=absent)", "torch.device()"]
# in_file = 'with torch\.device\('
# when = "the mask is made inside the with block"
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.Transformer.generate_square_subsequent_mask(device@1=absent)", "torch.set_default_device()"]
# when = "the mask is expected on the CPU"
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.Transformer.generate_square_subsequent_mask(dtype@2=absent)", "torch.set_default_dtype()"]
# when = "the mask is expected in float32"
# ///
"""A model that is built on the meta device, and then loaded, has a causal mask without values.

The mask was always float32 and on the CPU unless the call said otherwise. It is not in the state
dict, so loading does not replace it.
"""

import sys

import torch
from torch import nn

with torch.device("meta"):
    if "--explicit" in sys.argv:
        mask = nn.Transformer.generate_square_subsequent_mask(2, device="cpu", dtype=torch.float32)
    else:
        mask = nn.Transformer.generate_square_subsequent_mask(2)

assert mask.device.type == "cpu", f"the causal mask is on {mask.device}"
assert mask.tolist() == [[0, -torch.inf], [0, 0]]
