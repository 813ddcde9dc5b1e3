# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Two forward passes through DDP before one backward trip BatchNorm's in-place check"
# source = "https://github.com/pytorch/pytorch/issues/175024"
# reach = "some"
# ranks = 1
# tags = ["buffers"]
# reported_as = ['modified by an inplace operation: \[CPU\w+Type \[\d+\]\] is at version']
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'modified by an inplace operation: \[torch\.\w*Tensor \[\d+\]\] is at version'
#
# [[tool.repro.remedy]]
# summary = "Pass broadcast_buffers=False to DDP"
# args = ["--no-broadcast"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.nn.parallel.DistributedDataParallel(broadcast_buffers=absent or True)",
#   "torch.nn.{BatchNorm1d,BatchNorm2d,BatchNorm3d}",
# ]
# when = "the model runs forward twice before one backward"
#
# [tool.repro.in_reports]
# needs = '(?<![a-z])ddp|distributed|torchrun|multi.?gpu'
# ///
"""A GAN discriminator's usual step, real batch then fake batch then backward, fails under DDP.

BatchNorm saves its running statistics for backward. Before each forward pass DDP overwrites all
buffers in place with rank 0's, which advances their version counters, so autograd rejects what
the first pass saved. In training mode the gradient does not depend on those values.
"""

import copy
import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
torch.manual_seed(0)
plain = nn.Sequential(nn.Linear(4, 3), nn.BatchNorm1d(3))
options = {"broadcast_buffers": False} if "--no-broadcast" in sys.argv else {}
wrapped = DistributedDataParallel(copy.deepcopy(plain), **options)
real, fake = torch.randn(2, 8, 4)

for model in (plain, wrapped):
    (model(real).relu().mean() - model(fake).relu().mean()).backward()

for got, expected in zip(wrapped.parameters(), plain.parameters()):
    assert torch.allclose(got.grad, expected.grad, atol=1e-6), "two passes gave wrong gradients"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
