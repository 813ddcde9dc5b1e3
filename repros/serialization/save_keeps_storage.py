# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.save keeps the saved tensors in memory until the garbage collector runs"
# source = "https://github.com/pytorch/pytorch/pull/165204"
# reach = "some"
# ranks = 1
# tags = ["silent", "checkpoint", "out-of-memory"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = 'saved snapshots are still in memory'
#
# [[tool.repro.remedy]]
# summary = "Call gc.collect() after saving"
# args = ["--collect"]
#
# [[tool.repro.trigger]]
# uses = "torch.save()"
# in_file = 'torch\.save\(.*(\.(cpu|clone|half|bfloat16|full_tensor)\(|deepcopy\()'
# when = "what is saved is a large temporary copy, whose memory is needed right afterwards"
# ///
"""The memory of a copy that was made for a checkpoint is not returned after the save.

The pickler became a local class whose method holds the storages, and a class is always part of a
reference cycle. The collector counts objects and not bytes, so large tensors do not make it run. It
is switched off here so that the count is exact.
"""

import gc
import sys

import torch
from torch.multiprocessing.reductions import StorageWeakRef


def save(weight):
    torch.save(snapshot := weight.clone(), "snapshot.pt")
    return StorageWeakRef(snapshot.untyped_storage())


gc.disable()
snapshots = [save(torch.ones(1000)) for _ in range(3)]
if "--collect" in sys.argv:
    gc.collect()
held = sum(not snapshot.expired() for snapshot in snapshots)
assert held == 0, f"{held} saved snapshots are still in memory"
