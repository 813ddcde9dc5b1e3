# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Adam and AdamW refuse a beta of 0 written as an integer"
# source = "https://github.com/brownvc/R3GAN/pull/21"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["optimizer"]
#
# [[tool.repro.symptom]]
# raises = "ValueError"
# match = "betas must be either both floats or both Tensors"
#
# [[tool.repro.remedy]]
# summary = "Write the beta as 0.0"
# args = ["--float"]
#
# [[tool.repro.trigger]]
# uses = "torch.optim.{Adam,AdamW}(betas@2=(int, ...))"
#
# [[tool.repro.trigger]]
# uses = "torch.optim.{Adam,AdamW}(betas@2=(..., int))"
# ///
"""Adam(betas=(0, 0.99)), the usual setting for a GAN, raises ValueError.

When betas were allowed to be tensors, the constructor began to check their types. The check takes
two floats or two tensors, and an int is neither. A 0 read from YAML or JSON fails in the same way.
"""

import sys

import torch

weight = torch.nn.Parameter(torch.zeros(1))
if "--float" in sys.argv:
    optimizer = torch.optim.Adam([weight], lr=0.5, betas=(0.0, 0.99))
else:
    optimizer = torch.optim.Adam([weight], lr=0.5, betas=(0, 0.99))

weight.sum().backward()
optimizer.step()
assert abs(weight.item() + 0.5) < 1e-6
