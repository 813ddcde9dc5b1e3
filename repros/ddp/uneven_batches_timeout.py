# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "The rank that has one batch more than the others times out in backward"
# source = "https://github.com/pytorch/pytorch/issues/33148"
# reach = "many"
# kind = "pitfall"
# ranks = 3
# tags = ["common", "timeout", "uneven-inputs"]
# reported_as = ["Watchdog caught collective operation timeout.{0,80}OpType=ALLREDUCE"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'Timed out waiting \d+ms for (recv|send) operation|Application timeout caused pair closure'
# at = "in train: .*backward"
# rank = 0
#
# [[tool.repro.remedy]]
# summary = "Stop every rank at the smallest number of batches"
# args = ["--drop-extra"]
#
# [[tool.repro.remedy]]
# summary = "Run the loop inside model.join()"
# args = ["--join"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.parallel.DistributedDataParallel"
# when = "ranks can have different numbers of batches, and the loop is not inside join()"
# ///
"""At the end of an epoch, one rank waits in backward until the process group's timeout.

Seven batches over three ranks give rank 0 three, and the others two. They have left the loop when
it starts its third all-reduce, so nobody answers. The rank that reports the timeout is the one with
too much data. With NCCL the watchdog aborts the process, by default after ten minutes.
"""

import sys
import time
from contextlib import nullcontext
from datetime import timedelta

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def train(model, batches):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for batch in batches:
        optimizer.zero_grad()
        model(batch).sum().backward()
        optimizer.step()


dist.init_process_group("gloo")
batches = list(torch.arange(7.0).reshape(7, 1))[dist.get_rank() :: 3]
if "--drop-extra" in sys.argv:
    count = torch.tensor(len(batches))
    dist.all_reduce(count, op=dist.ReduceOp.MIN)
    batches = batches[:count]

train(torch.nn.Linear(1, 1), batches)
dist.barrier()  # Start-up and lazy imports must not count against the short timeout.
group = dist.new_group(timeout=timedelta(seconds=2))
model = DistributedDataParallel(torch.nn.Linear(1, 1), process_group=group)
with model.join() if "--join" in sys.argv else nullcontext():
    train(model, batches)

weights = [torch.empty(1, 1) for _ in range(3)]
dist.all_gather(weights, model.module.weight.detach())
assert weights[0] == weights[1] == weights[2], "the ranks ended with different weights"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
