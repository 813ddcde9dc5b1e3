# /// script
# dependencies = ["torch>=2.4", "numpy"]
#
# [tool.repro]
# title = "async_save keeps each copy of the state in memory until the garbage collector runs"
# source = "https://github.com/pytorch/pytorch/issues/170163"
# reach = "some"
# ranks = 1
# tags = ["silent", "out-of-memory"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = 'copies of the state are still in memory'
#
# [[tool.repro.remedy]]
# summary = "Call gc.collect() when a save has finished"
# args = ["--collect"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.checkpoint.async_save(async_stager=absent or None)"
# when = "host memory has no room for several copies, and full garbage collections are rare or switched off"
# ///
"""Host memory grows by the size of the checkpoint with each asynchronous save.

The staged copy ends up in reference cycles, among them those of the recursive functions that walk
the state. The collector counts objects and not bytes, so large tensors do not make it run. It is
switched off here so that the count is exact.
"""

import gc
import mmap
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp

if not Path("/proc/self/statm").exists():
    print("the resident size is read from /proc")
    sys.exit(77)


def resident():
    time.sleep(0.2)  # the writer's thread drops its arguments after it has set the result
    if "--collect" in sys.argv:
        gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


gc.disable()
dist.init_process_group("gloo")
weight = torch.ones(9 * 2**20)  # over 32 MiB, so that malloc returns a freed copy to the system
dcp.async_save({"weight": weight}, checkpoint_id="checkpoint").result()
before = resident()
for _ in range(4):
    dcp.async_save({"weight": weight}, checkpoint_id="checkpoint").result()
copies = (resident() - before) / weight.nbytes
assert copies < 2.5, f"{copies:.1f} more copies of the state are still in memory"

dist.destroy_process_group()
