# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "DistributedSampler repeats samples, which skews an evaluation metric"
# source = "https://github.com/pytorch/pytorch/issues/25162"
# reach = "many"
# kind = "pitfall"
# ranks = 3
# tags = ["common", "silent", "sampler"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "some samples were counted twice"
#
# [[tool.repro.remedy]]
# summary = "For evaluation, give each rank range(rank, len(dataset), world_size), and reduce sums and counts"
# args = ["--slice"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.data.{DistributedSampler,distributed.DistributedSampler}(shuffle@3=False, drop_last@5=absent or False)"
# when = "it feeds an evaluation, and the dataset's size does not divide by the number of ranks"
# ///
"""The accuracy of one model on one dataset depends on the number of ranks.

The sampler gives all ranks equally many samples by repeating the first ones. Four samples over three
ranks become six. drop_last=True is no cure, as it leaves samples out instead.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler

dist.init_process_group("gloo")
is_correct = [1.0, 1.0, 0.0, 0.0]
if "--slice" in sys.argv:
    sampler = range(dist.get_rank(), len(is_correct), dist.get_world_size())
else:
    sampler = DistributedSampler(is_correct, shuffle=False)

totals = torch.zeros(2)
for batch in DataLoader(is_correct, batch_size=2, sampler=sampler):
    totals += torch.tensor([batch.sum(), len(batch)])
dist.all_reduce(totals)
correct, count = totals.tolist()
assert count <= 4, (
    f"some samples were counted twice: the accuracy is {correct / count:.2f}, not 0.5"
)
assert (correct, count) == (2, 4), "samples are missing"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
