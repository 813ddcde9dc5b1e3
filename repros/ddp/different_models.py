# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "DDP refuses a model that has other parameters on one rank"
# source = "torch/nn/parallel/distributed.py, the check of parameter shapes in the constructor"
# reach = "many"
# kind = "pitfall"
# ranks = 3
# tags = ["common", "desync"]
# reported_as = [
#   'params\[\d+\] in this process with sizes .{0,80} appears not to match sizes of the same param in process 0',
#   'replicas\[0\]\[\d+\] in this process with sizes',
# ]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'DDP expects same model across all ranks, but Rank \d+ has \d+ params'
#
# [[tool.repro.remedy]]
# summary = "Build the model from a configuration that all ranks have agreed on"
# args = ["--agree"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.parallel.DistributedDataParallel"
# when = "the layers of the model, or which of them are frozen, depend on something that differs between ranks"
#
# [tool.repro.in_reports]
# # A count of 0, or an absurd one, was never received: the exchange itself failed.
# unless = 'inconsistent (?:0|-\d+|\d{7,}) params'
# ///
"""DDP's constructor raises "DDP expects same model across all ranks".

Each rank builds one head for each task that it finds in its own shard, and rank 2 finds one more.
Every rank raises, so look for the one whose count stands alone. With NCCL, a count of 0 in the
message can also mean that the exchange itself failed, because a rank never reached the constructor.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
task_of_sample = torch.tensor([[0, 1], [1, 0], [0, 2]])[dist.get_rank()]
tasks = task_of_sample.max() + 1
if "--agree" in sys.argv:
    dist.all_reduce(tasks, op=dist.ReduceOp.MAX)

model = DistributedDataParallel(torch.nn.ModuleList(torch.nn.Linear(4, 1) for _ in range(tasks)))
assert len(model.module) == 3, "a task has no head"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
