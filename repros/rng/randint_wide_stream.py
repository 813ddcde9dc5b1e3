# /// script
# dependencies = ["torch>=2.0", "numpy"]
#
# [tool.repro]
# title = "A seed gives randint other numbers when the range is 2**28 or wider"
# source = "https://github.com/pytorch/pytorch/pull/143787"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["silent", "seed", "other-random-numbers"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the derived seeds changed"
#
# [[tool.repro.remedy]]
# summary = "Call random_() on an int32 tensor, which gives the old numbers below 2**31"
# args = ["--int32"]
#
# [[tool.repro.trigger]]
# uses = ["torch.randint()", "torch.manual_seed"]
# in_file = '(\*\*|<<) *(2[89]|3[012])\b|\b\d[\d_]{8,}|1e9|iinfo'
# when = "the range is at least 2**28 and below 2**32, and a run must draw the same numbers as on the other release"
# ///
"""Seeds for workers or augmentations, derived with randint(2**31), change after an upgrade.

A range below 2**32 took one 32-bit word of the Mersenne Twister for each number. From 2**28 up it
now takes two, which lessens the bias of the modulo. NumPy's legacy generator yields the same words.
"""

import sys

import numpy as np
import torch

torch.manual_seed(0)
if "--int32" in sys.argv:
    seeds = torch.empty(3, dtype=torch.int32).random_().tolist()
else:
    seeds = torch.randint(2**31, (3,)).tolist()

words = np.random.RandomState(0).randint(2**32, size=3, dtype=np.uint32)
assert seeds == (words % 2**31).tolist(), f"the derived seeds changed: {seeds}"
