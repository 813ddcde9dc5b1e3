# /// script
# dependencies = ["torch>=2.0", "numpy"]
#
# [tool.repro]
# title = "A seed gives other 16-bit random numbers on CPU, and so other initial weights"
# source = "measured: 2.9.1 against 2.13.0; no report found"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["silent", "seed", "other-random-numbers", "init"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the seed gave other numbers"
#
# [[tool.repro.remedy]]
# summary = "Draw in float32 and cast, which gives the same numbers on every release"
# args = ["--float32"]
#
# [[tool.repro.trigger]]
# uses = 'torch.{rand,randn,rand_like,randn_like}(dtype=torch.bfloat16 or torch.float16 or torch.half, device=absent or not "cuda")'
# device = "cpu"
# when = "a run must draw the same numbers as on the other release"
#
# [[tool.repro.trigger]]
# uses = 'torch.nn.{Linear,Embedding,Conv1d,Conv2d}(dtype=torch.bfloat16 or torch.float16 or torch.half, device=absent or not "cuda")'
# when = "the layer is built on CPU, and a run must start from the same weights as on the other release"
#
# [[tool.repro.trigger]]
# uses = "torch.set_default_dtype(@0=torch.bfloat16 or torch.float16 or torch.half)"
# when = "the model is built on CPU, and a run must start from the same weights as on the other release"
# ///
"""A seeded model that is built in bfloat16 or float16 on CPU starts from other weights.

A uniform number took only as many low bits of a Mersenne Twister word as its dtype has digits. It
is now drawn as a float32, from 24 bits, and rounded. Normal numbers are made from uniform ones and
change too. NumPy's legacy generator yields the same words.
"""

import sys

import numpy as np
import torch

torch.manual_seed(0)
if "--float32" in sys.argv:
    got, bits = torch.rand(4).bfloat16(), 24
else:
    got, bits = torch.rand(4, dtype=torch.bfloat16), 8

words = np.random.RandomState(0).randint(2**32, size=4, dtype=np.uint32)
want = torch.tensor((words % 2**bits / 2**bits).tolist()).bfloat16()
assert torch.equal(got, want), f"the seed gave other numbers: {got}, not {want}"
