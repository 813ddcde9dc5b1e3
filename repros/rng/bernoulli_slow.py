# /// script
# dependencies = ["torch>=2.0", "numpy"]
#
# [tool.repro]
# title = "bernoulli_, exponential_ and dropout are several times slower on CPU"
# source = "https://github.com/pytorch/pytorch/pull/146174"
# reach = "some"
# ranks = 1
# tags = ["silent", "speed"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = 'times as long as one from NumPy'
#
# [[tool.repro.remedy]]
# summary = "Draw with NumPy's generator, into the tensor's memory"
# args = ["--numpy"]
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.{bernoulli_,exponential_}()"
# device = "cpu"
# when = "drawing large tensors takes much of the time"
# ///
"""Drawing a mask on CPU takes about ten times as long as it did, and dropout slows down with it.

bernoulli_ with a single probability and exponential_ drew whole vectors from MKL. They now draw
one number at a time from torch's own generator.
"""

import sys
import time

import numpy as np
import torch

if not torch.backends.mkl.is_available():
    print("the old speed comes from MKL, which this build lacks")
    sys.exit(77)


def from_numpy():
    generator.random(dtype=np.float32, out=mask.numpy())
    mask.lt_(0.5)


def from_bernoulli():
    mask.bernoulli_(0.5)


def seconds(draw):
    start = time.thread_time()  # other processes do not count
    draw()
    return time.thread_time() - start


torch.set_num_threads(1)
mask, generator = torch.empty(250_000), np.random.default_rng(0)
draw = from_numpy if "--numpy" in sys.argv else from_bernoulli
taken, reference = zip(*[(seconds(draw), seconds(from_numpy)) for _ in range(30)])
ratio = min(taken) / min(reference)
assert ratio < 2, f"a mask takes {ratio:.1f} times as long as one from NumPy"
