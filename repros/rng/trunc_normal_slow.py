# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "trunc_normal_ takes several times as long when its bounds cut off many values"
# source = "https://github.com/pytorch/pytorch/issues/182116"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["silent", "speed", "init"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = 'times as long as the inverse method'
#
# [[tool.repro.remedy]]
# summary = "Keep the old method in your own code, in float32: uniform_, erfinv_ and a scale"
# args = ["--inverse"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.init.trunc_normal_(a@3=...)"
# when = "the tensors are large, and a bound lies within about three deviations of the mean"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.init.trunc_normal_(std@2=absent)"
# when = "the tensors are large"
# ///
"""Building a model with large embeddings takes several times as long.

trunc_normal_ made one pass, through the inverse of the normal distribution function. It now draws
the whole tensor again for as long as any value is out of bounds. That is about five times for bounds
at two deviations, and a dozen for the bounds here.
"""

import math
import sys
import time

import torch


def inverse():
    edge = math.erf(1 / math.sqrt(2))
    weight.uniform_(-edge, edge).erfinv_().mul_(0.02 * math.sqrt(2)).clamp_(-0.02, 0.02)


def built_in():
    torch.nn.init.trunc_normal_(weight, std=0.02, a=-0.02, b=0.02)


def seconds(draw):
    start = time.thread_time()  # other processes do not count
    draw()
    return time.thread_time() - start


torch.set_num_threads(1)
weight = torch.empty(250_000)
draw = inverse if "--inverse" in sys.argv else built_in
taken, reference = zip(*[(seconds(draw), seconds(inverse)) for _ in range(10)])
ratio = min(taken) / min(reference)
assert ratio < 3, f"trunc_normal_ takes {ratio:.1f} times as long as the inverse method"
