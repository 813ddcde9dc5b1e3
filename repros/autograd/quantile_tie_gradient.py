# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Among equal values, quantile passes its gradient to another one"
# source = "torch's operator samples, 2.13.0 against 2.14.1"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the gradient went to other elements"
#
# [[tool.repro.remedy]]
# summary = "Index a stable sort"
# args = ["--sort"]
#
# [[tool.repro.trigger]]
# uses = "torch.{quantile,nanquantile}()"
# gradient = true
# when = "several values equal the quantile, as after a ReLU"
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.{quantile,nanquantile}()"
# gradient = true
# when = "several values equal the quantile, as after a ReLU"
# ///
"""A loss on a quantile of tied values trains other elements than before.

In a short tensor, the gradient used to reach the element that a stable sort puts at the quantile.
"""

import sys

import torch

numbers = [1.0, 0.0, 0.0] * 3
in_order = sorted(range(9), key=numbers.__getitem__)
reached = []
for place in range(9):
    values = torch.tensor(numbers, requires_grad=True)
    if "--sort" in sys.argv:
        values.sort(stable=True).values[place].backward()
    else:
        torch.quantile(values, place / 8, interpolation="nearest").backward()
    reached.append(values.grad.argmax().item())
assert reached == in_order, f"the gradient went to other elements: {reached}, not {in_order}"
