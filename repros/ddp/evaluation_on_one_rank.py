# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Evaluating through the DDP wrapper on rank 0 alone waits for a broadcast of buffers"
# source = "https://github.com/pytorch/pytorch/issues/54059"
# reach = "many"
# kind = "pitfall"
# tags = ["common", "timeout", "buffers"]
# reported_as = ["Watchdog caught collective operation timeout.{0,80}OpType=BROADCAST"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'Timed out waiting \d+ms for (recv|send) operation|Application timeout caused pair closure'
# at = "in evaluate: .*in _sync_(module_)?buffers"
# rank = 0
#
# [[tool.repro.remedy]]
# summary = "Evaluate with model.module"
# args = ["--unwrap"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.parallel.DistributedDataParallel(broadcast_buffers=absent or True)"
# when = "the model has buffers, and only some ranks call the wrapper to evaluate"
# ///
"""Validation on rank 0 stalls in its first forward pass, even in eval mode and under no_grad.

After a training step, the wrapper's next forward begins by broadcasting the model's buffers, such
as BatchNorm's statistics. That is a collective, and the other ranks are not in it.
"""

import sys
import time
from datetime import timedelta

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


@torch.no_grad()
def evaluate(model):
    return model.eval()(torch.ones(1, 1))


dist.init_process_group("gloo")
DistributedDataParallel(torch.nn.Linear(1, 1))
dist.barrier()  # Start-up and lazy imports must not count against the short timeout.
group = dist.new_group(timeout=timedelta(seconds=2))
model = DistributedDataParallel(torch.nn.BatchNorm1d(1, momentum=1.0), process_group=group)
model(torch.tensor([[0.0], [2.0]])).sum().backward()

if dist.get_rank() == 0:
    output = evaluate(model.module if "--unwrap" in sys.argv else model)
    assert output.abs() < 1e-6, "the mean of the batch was not normalised to 0"
dist.barrier()
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
