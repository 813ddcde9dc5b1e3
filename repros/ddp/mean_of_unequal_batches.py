# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "DDP weights ranks equally, however many tokens each one's loss averages"
# source = "https://github.com/huggingface/transformers/issues/34242"
# reach = "many"
# kind = "pitfall"
# tags = ["common", "silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the gradient is not that of the mean over all tokens"
#
# [[tool.repro.remedy]]
# summary = "Sum the loss, divide by the tokens of all ranks, and multiply by the world size"
# args = ["--global-count"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.functional.cross_entropy(reduction=absent or 'mean', ignore_index=...)", "torch.nn.parallel.DistributedDataParallel"]
# when = "ranks have different numbers of tokens that count"
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.CrossEntropyLoss(reduction=absent or 'mean', ignore_index=...)", "torch.nn.parallel.DistributedDataParallel"]
# when = "ranks have different numbers of tokens that count"
# ///
"""The gradient of a padded batch depends on how the batch is split among ranks.

Each rank takes the mean over its own tokens, and DDP takes the mean over ranks. A token on a rank
with much padding so counts for more than one on a full rank.
"""

import copy
import sys
import time

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch.nn.parallel import DistributedDataParallel

PAD = -1

dist.init_process_group("gloo")
torch.manual_seed(0)
plain = torch.nn.Linear(2, 2)
model = DistributedDataParallel(copy.deepcopy(plain))
inputs, labels = torch.randn(2, 3, 2), torch.tensor([[0, 0, 0], [1, PAD, PAD]])
F.cross_entropy(plain(inputs.flatten(0, 1)), labels.flatten(), ignore_index=PAD).backward()

logits, target = model(inputs[dist.get_rank()]), labels[dist.get_rank()]
if "--global-count" in sys.argv:
    tokens = (target != PAD).sum()
    dist.all_reduce(tokens)
    loss = F.cross_entropy(logits, target, ignore_index=PAD, reduction="sum")
    loss = loss / tokens * dist.get_world_size()
else:
    loss = F.cross_entropy(logits, target, ignore_index=PAD)
loss.backward()

right = torch.allclose(model.module.weight.grad, plain.weight.grad, atol=1e-6)
assert right, "the gradient is not that of the mean over all tokens"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
