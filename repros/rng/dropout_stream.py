# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A seed gives dropout another mask on CPU"
# source = "measured: 2.6.0 against 2.9.1; MKL was turned off in https://github.com/pytorch/pytorch/pull/146174"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["silent", "seed", "other-random-numbers"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the seed kept other elements"
#
# [[tool.repro.remedy]]
# summary = "Build the mask from torch.rand, whose float32 numbers are the same on every release"
# args = ["--rand"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.{Dropout,Dropout1d,Dropout2d,Dropout3d}", "torch.manual_seed"]
# device = "cpu"
# when = "a run must draw the same masks as on the other release"
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.functional.dropout", "torch.manual_seed"]
# device = "cpu"
# when = "a run must draw the same masks as on the other release"
#
# [[tool.repro.trigger]]
# uses = ["torch.Tensor.bernoulli_", "torch.manual_seed"]
# device = "cpu"
# when = "a run must draw the same masks as on the other release"
# ///
"""A seeded CPU run with dropout, such as a test with stored losses, gives other numbers.

bernoulli_ with a single probability drew from MKL, and now draws from torch's own generator. The
expected masks are what 2.0 to 2.6 give on x86, for dropout and for the remedy.
"""

import sys

import torch
import torch.nn.functional as F

if not torch.backends.mkl.is_available():
    print("the old numbers come from MKL, which this build lacks")
    sys.exit(77)

torch.manual_seed(0)
x = torch.ones(8)
if "--rand" in sys.argv:
    y, earlier = x * (torch.rand(8) < 0.5) / 0.5, [0, 2, 3, 4, 6]
else:
    y, earlier = F.dropout(x, 0.5), [0, 3, 4, 7]

kept = y.nonzero().flatten().tolist()
assert kept == earlier, f"the seed kept other elements: {kept}"
