# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "cholesky_solve gives a gradient to the half of the factor that it never reads"
# source = "torch's operator samples, 2.13.0 against 2.16.0"
# reach = "few"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the unread half of the factor has a gradient"
#
# [[tool.repro.remedy]]
# summary = "Pass the factor through tril"
# args = ["--tril"]
#
# [[tool.repro.trigger]]
# uses = "torch.cholesky_solve()"
# gradient = true
# when = "the factor is a parameter, and does not come from cholesky or tril"
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.cholesky_solve()"
# gradient = true
# when = "the factor is a parameter, and does not come from cholesky or tril"
# ///
"""A learned Cholesky factor drifts away from being triangular.

The result depends on the lower triangle alone, so the gradient above the diagonal must be zero.
"""

import sys

import torch

factor = torch.tensor([[2.0, 0.0], [1.0, 3.0]], requires_grad=True)
given = factor.tril() if "--tril" in sys.argv else factor
torch.cholesky_solve(torch.tensor([[1.0], [2.0]]), given).sum().backward()

assert factor.grad[0, 0] != 0
assert factor.grad[0, 1] == 0, f"the unread half of the factor has a gradient: {factor.grad[0, 1]}"
