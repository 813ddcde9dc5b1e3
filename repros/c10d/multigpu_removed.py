# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "all_reduce_multigpu and the other _multigpu collectives are gone"
# source = "https://github.com/pytorch/pytorch/pull/114156"
# reach = "few"
# kind = "change"
# tags = ["collective"]
#
# [[tool.repro.symptom]]
# raises = "AttributeError"
# match = "has no attribute 'all_reduce_multigpu'"
#
# [[tool.repro.remedy]]
# summary = "Use one device in each process, and the plain collective"
# args = ["--plain"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.{all_reduce,broadcast,reduce,all_gather,reduce_scatter}_multigpu"
# ///
"""The collectives that took one tensor for each of a process's devices were removed.

They served jobs in which one process drove several GPUs, and had been deprecated.
"""

import sys
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor([1.0 + dist.get_rank()])

if "--plain" in sys.argv:
    dist.all_reduce(total)
else:
    dist.all_reduce_multigpu([total])
assert total.item() == 3, f"1 and 2 summed to {total}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
