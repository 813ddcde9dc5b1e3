# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.cholesky was removed"
# source = "https://github.com/pytorch/pytorch/pull/186817"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "(?s)is now removed.*torch.cholesky"
#
# [[tool.repro.remedy]]
# summary = "Use torch.linalg.cholesky"
# args = ["--linalg"]
#
# [[tool.repro.trigger]]
# uses = "torch.cholesky()"
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.cholesky()"
# ///
"""torch.cholesky raises after years of warning.

The name still exists. The error is a RuntimeError, so code that catches one to add jitter to the
matrix takes it for a failed factorization.
"""

import sys

import torch

matrix = torch.tensor([[4.0, 2.0], [2.0, 5.0]])
lower = torch.linalg.cholesky(matrix) if "--linalg" in sys.argv else torch.cholesky(matrix)
assert lower.tolist() == [[2, 0], [1, 2]]
