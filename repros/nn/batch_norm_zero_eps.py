# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "BatchNorm refuses eps=0"
# source = "https://github.com/pytorch/pytorch/pull/166756"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "ValueError"
# match = "eps must be positive"
#
# [[tool.repro.remedy]]
# summary = "Use a tiny positive eps"
# args = ["--tiny"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.{BatchNorm1d,BatchNorm2d,BatchNorm3d,SyncBatchNorm}(eps@1=0 or 0.0)"
# when = "it runs in training mode"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.batch_norm(eps@7=0 or 0.0)"
# when = "it runs in training mode"
# ///
"""A BatchNorm layer with eps=0 raises in its first training step.

batch_norm now checks eps. Such layers come from converted models and from whitening.
"""

import sys

import torch
from torch import nn

norm = nn.BatchNorm1d(1, eps=1e-12) if "--tiny" in sys.argv else nn.BatchNorm1d(1, eps=0.0)
out = norm(torch.tensor([[1.0], [3.0]]))
assert torch.allclose(out, torch.tensor([[-1.0], [1.0]]))
