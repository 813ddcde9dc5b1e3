# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "cross_entropy fails on a label that is not below the number of classes"
# source = "https://github.com/pytorch/pytorch/issues/1204"
# reach = "many"
# kind = "pitfall"
# ranks = 1
# tags = ["common", "loss"]
# reported_as = ['t >= 0 && (cur_targe)?t < n_classes']
#
# [[tool.repro.symptom]]
# raises = "IndexError"
# match = 'Target -?\d+ is out of bounds'
#
# [[tool.repro.remedy]]
# summary = "Keep labels from 0 to classes - 1, and pass any padding label as ignore_index"
# args = ["--ignore"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.functional.{cross_entropy,nll_loss}()"
# when = "a label is negative, or not below the number of classes"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.{CrossEntropyLoss,NLLLoss}"
# when = "a label is negative, or not below the number of classes"
#
# [tool.repro.in_reports]
# unless = 'srcSelectDimSize'
# perhaps = 'device-side assert triggered'
# ///
"""The loss fails with "Target 255 is out of bounds", or on a GPU with a device-side assert.

Each label indexes the scores, and only `ignore_index` (-100) is exempt. Masks that mark unlabelled
pixels with 255, and labels that count from 1, both reach beyond them.
"""

import sys

import torch
from torch.nn.functional import cross_entropy

scores, labels = torch.randn(3, 5), torch.tensor([4, 255, 0])
options = {"ignore_index": 255} if "--ignore" in sys.argv else {}
loss = cross_entropy(scores, labels, **options)

logarithms = scores.log_softmax(1)
assert torch.allclose(loss, -(logarithms[0, 4] + logarithms[2, 0]) / 2), "the loss is wrong"
