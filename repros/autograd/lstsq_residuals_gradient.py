# /// script
# dependencies = ["torch>=2.0", "numpy"]
#
# [tool.repro]
# title = "The residuals of lstsq require a gradient, so numpy() refuses them"
# source = "torch's operator samples, 2.6.0 against 2.7.1"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "Can't call numpy\\(\\) on Tensor that requires grad"
#
# [[tool.repro.remedy]]
# summary = "Detach the residuals"
# args = ["--detach"]
#
# [[tool.repro.trigger]]
# uses = "torch.linalg.lstsq()"
# in_file = '[Rr]esid'
# gradient = true
# when = "an input requires a gradient, and the residuals are logged or kept"
# ///
"""Logging the residuals of a least-squares fit raises, and keeping them keeps the graph.

The residuals used to be outside autograd. They are now differentiable, like the solution.
"""

import sys

import torch

features = torch.ones(2, 1, requires_grad=True)
residuals = torch.linalg.lstsq(features, torch.tensor([[0.0], [2.0]]), driver="gels").residuals
if "--detach" in sys.argv:
    residuals = residuals.detach()
assert abs(residuals.numpy()[0] - 2) < 1e-5, f"the residual is {residuals}"
