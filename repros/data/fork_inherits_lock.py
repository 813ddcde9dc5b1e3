# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A DataLoader worker inherits a lock that another thread held at the fork"
# source = "Ascend training FAQ, 'Common Error Causes and Solutions': Llama-Factory-based Training Suspended at a Certain Step"
# reach = "some"
# kind = "pitfall"
# fidelity = "analogue"
# ranks = 1
# timeout = 20
# tags = ["hang", "fork"]
#
# [[tool.repro.symptom]]
# hangs = 'dataloader\.py:\d+ in _try_get_data'
#
# [[tool.repro.remedy]]
# summary = "Switch off the background thread that takes the lock"
# args = ["--no-tracer"]
#
# [[tool.repro.remedy]]
# summary = "Replace the lock in each child, with os.register_at_fork"
# args = ["--reset-after-fork"]
#
# [[tool.repro.trigger]]
# uses = ["torch.utils.data.DataLoader(num_workers@5=not 0)", "threading.{Lock,RLock}()"]
# when = "workers are forked while another thread holds a lock that the dataset needs"
#
# [tool.repro.in_reports]
# needs = '\br?lock\b|_lock\b|\.acquire\('
# ///
"""Training stalls for ever, waiting for a batch.

fork copies a lock in whatever state it is, but not the thread that would release it. A worker
forked while a background thread holds one blocks as soon as the dataset needs it. The worker is
alive, so the DataLoader keeps waiting. Workers are forked anew every epoch, so a real job stalls
at an arbitrary step; here two events put the fork inside the critical section.

The mechanism is the report's, but the lock there belongs to Ascend's stack-tracing thread.
"""

import os
import sys
import threading

from torch.utils.data import DataLoader, Dataset

lock = threading.Lock()
tracing, forked = threading.Event(), threading.Event()


def trace():
    with lock:
        tracing.set()
        forked.wait()


def reset_lock():
    global lock
    lock = threading.Lock()


class Numbers(Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        with lock:
            return index


if "--reset-after-fork" in sys.argv:
    os.register_at_fork(after_in_child=reset_lock)
if "--no-tracer" not in sys.argv:
    threading.Thread(target=trace, daemon=True).start()
    tracing.wait()

batches = iter(DataLoader(Numbers(), batch_size=2, num_workers=1, multiprocessing_context="fork"))
forked.set()
assert [batch.tolist() for batch in batches] == [[0, 1], [2, 3]], "the batches are wrong"
