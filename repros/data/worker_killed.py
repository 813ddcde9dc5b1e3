# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A DataLoader worker is killed for using too much host memory"
# source = "https://github.com/pytorch/pytorch/issues/8976"
# reach = "many"
# kind = "environment"
# fidelity = "analogue"
# ranks = 1
# tags = ["common", "dataloader", "out-of-memory"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'DataLoader worker \(pid \d+\) is killed by signal: Killed'
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'DataLoader worker \(pid\(s\) [\d, ]+\) exited unexpectedly'
#
# [[tool.repro.remedy]]
# summary = "Bound what the dataset caches, as each worker has its own copy; or use fewer workers"
# args = ["--bounded"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.data.DataLoader(num_workers=not 0)"
# when = "the workers' memory can grow past the limit of the job or container"
#
# [tool.repro.in_reports]
# needs = [
#   'signal: Killed',
#   'Detected \d+ oom[-_]kill event',
#   'tasks? [\d,-]{1,200}: Out Of Memory',
#   'Exceeded (?:job|step) memory limit(?! at some point)',
#   'exceeded (?:virtual )?memory limit \(',
#   '(?<!\w)OUT_OF_ME(?:MORY|\+)(?![^ |,\n])',
#   '[Oo]ut of memory: Kill(?:ed)? process \d+',
#   'oom-kill:constraint',
#   'OOMKilled(?!\W{1,4}false)',
#   'TERM_MEMLIMIT',
#   'job killed: p?v?mem \S.{0,40} exceeded',
#   'killed due to (?:memory pressure|the node running low on memory)',
# ]
# unless = 'killed by signal: (?!Killed)|Unexpected [a-z -]{1,30} encountered in worker'
# ///
"""Training stops with "DataLoader worker is killed by signal: Killed" or "exited unexpectedly".

The dataset caches what it decodes, in every worker, until Linux kills one for passing the job's
memory limit. The first error comes from a signal handler, so its traceback shows whichever line of
the training loop was running.

In this analogue the loop plays the kernel or the scheduler. It kills its own worker once that has
grown by 48 MiB, so the machine never runs short.
"""

import multiprocessing
import os
import sys
from pathlib import Path

from torch.utils.data import DataLoader, Dataset

MIB = 2**20


class Images(Dataset):
    def __init__(self):
        self.cache = {}

    def __len__(self):
        return 96

    def __getitem__(self, index):
        if "--bounded" in sys.argv and len(self.cache) >= 8:
            self.cache.clear()
        if index not in self.cache:
            self.cache[index] = bytes([index]) * MIB
        return self.cache[index][0]


def private_memory(pid):
    _, resident, shared, *_ = Path(f"/proc/{pid}/statm").read_text().split()
    return (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE")


batches = iter(DataLoader(Images(), batch_size=None, num_workers=1, multiprocessing_context="fork"))
seen = [next(batches)]
(worker,) = multiprocessing.active_children()
limit = private_memory(worker.pid) + 48 * MIB
for batch in batches:
    seen.append(batch)
    if private_memory(worker.pid) > limit:
        worker.kill()
assert seen == list(range(96)), "samples are missing"
