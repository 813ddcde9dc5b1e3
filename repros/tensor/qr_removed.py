# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.qr was removed"
# source = "https://github.com/pytorch/pytorch/pull/186815"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "(?s)is now removed.*torch.qr"
#
# [[tool.repro.remedy]]
# summary = "Use torch.linalg.qr"
# args = ["--linalg"]
#
# [[tool.repro.trigger]]
# uses = "torch.qr()"
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.qr()"
# ///
"""torch.qr raises after years of warning.

The name still exists, so a check for it passes and only the call fails.
"""

import sys

import torch

matrix = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
q, r = torch.linalg.qr(matrix) if "--linalg" in sys.argv else torch.qr(matrix)
assert torch.allclose(q @ r, matrix)
