# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A rank is killed for using too much host memory, and its peers blame the network"
# source = "measured: 2.0.1 to 2.16.0"
# reach = "most"
# kind = "environment"
# fidelity = "analogue"
# ranks = 3
# tags = ["common", "out-of-memory", "crash"]
# reported_as = [
#   'Detected \d+ oom[-_]kill event',
#   '[Oo]ut of memory: Killed process \d+',
#   "OOMKilled",
# ]
#
# [[tool.repro.symptom]]
# signal = "SIGKILL"
# rank = 1
# also = [
#   {raises = "RuntimeError", rank = 0, at = 'all_reduce\(metric'},
#   {raises = "RuntimeError", rank = 2, at = 'all_reduce\(metric'},
# ]
#
# [[tool.repro.remedy]]
# summary = "Reduce each batch's outputs at once, instead of keeping them all; or ask for more memory"
# args = ["--stream"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.init_process_group()"
# when = "a rank's host memory can grow past the limit of its job or container"
#
# [tool.repro.in_reports]
# also = [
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
# ///
"""One rank vanishes with SIGKILL and no traceback, and the others lose their connection to it.

Rank 1 keeps the outputs of every batch to compute a metric at the end. Linux does not refuse an
allocation that passes a job's memory limit: it kills the process, which cannot report anything.
torchrun shows "exitcode: -9", a shell 137, and only dmesg or the scheduler's log says why.

In this analogue a child process plays the kernel or the scheduler. It kills the rank once that has
grown by 48 MiB, so the machine never runs short.
"""

import ctypes
import multiprocessing
import os
import signal
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

MIB = 2**20
M_MMAP_THRESHOLD = -3


def private_memory(pid):
    _, resident, shared, *_ = Path(f"/proc/{pid}/statm").read_text().split()
    return (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE")


def watch(pid, limit, done):
    last_look = False
    while not last_look and os.getppid() == pid:
        last_look = done.wait(0.01)
        if private_memory(pid) > limit:
            os.kill(pid, signal.SIGKILL)
            return


rank = int(os.environ["RANK"])
if rank == 1:
    # Make glibc unmap freed tensors at once, so that the limit measures live ones.
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, MIB // 2)
    fork = multiprocessing.get_context("fork")
    done = fork.Event()
    limit = private_memory(os.getpid()) + 48 * MIB
    watchdog = fork.Process(target=watch, args=(os.getpid(), limit, done), daemon=True)
    watchdog.start()

dist.init_process_group("gloo")
kept = []
for _ in range(96):
    outputs = torch.ones(MIB // 4)
    kept.append(outputs if rank == 1 and "--stream" not in sys.argv else outputs.mean().item())
metric = torch.stack([torch.as_tensor(outputs).mean() for outputs in kept]).mean()
if rank == 1:
    done.set()
    watchdog.join()

dist.all_reduce(metric)
assert metric == 3, "a rank's metric is missing"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
