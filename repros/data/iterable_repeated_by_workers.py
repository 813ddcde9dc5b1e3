# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Every DataLoader worker replays an IterableDataset that is sharded only by rank"
# source = "https://github.com/huggingface/datasets/issues/3423"
# reach = "many"
# kind = "pitfall"
# tags = ["common", "silent", "dataloader"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "samples were repeated"
#
# [[tool.repro.remedy]]
# summary = "Shard by worker as well as by rank, with get_worker_info"
# args = ["--by-worker"]
#
# [[tool.repro.trigger]]
# subclasses = "torch.utils.data.IterableDataset"
# overrides = ["__iter__"]
# when = "it is loaded by several workers or ranks, and does not split its stream among them"
# ///
"""With two workers for each rank, an epoch holds every sample twice.

A loader deals out the indices of a map-style dataset, but it cannot split a stream. Each worker
gets a copy of the dataset and iterates over all of it.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, IterableDataset, get_worker_info


class Stream(IterableDataset):
    def __init__(self, rank, world_size):
        self.samples = range(8)[rank::world_size]

    def __iter__(self):
        if "--by-worker" in sys.argv:
            worker = get_worker_info()
            return iter(self.samples[worker.id :: worker.num_workers])
        return iter(self.samples)


dist.init_process_group("gloo")
stream = Stream(dist.get_rank(), dist.get_world_size())
seen = torch.zeros(8)
for sample in DataLoader(stream, batch_size=None, num_workers=2, multiprocessing_context="fork"):
    seen[sample] += 1
dist.all_reduce(seen)
assert seen.min() > 0, "samples are missing"
assert seen.max() == 1, f"samples were repeated: {seen.tolist()}"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
