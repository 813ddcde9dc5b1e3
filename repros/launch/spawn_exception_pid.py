# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "The exception from torch.multiprocessing.spawn lost its pid attribute"
# source = "torch/multiprocessing/spawn.py, 2.9.1 against 2.13.0"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["spawn"]
#
# [[tool.repro.symptom]]
# raises = "AttributeError"
# match = "has no attribute 'pid'"
#
# [[tool.repro.remedy]]
# summary = "Read error_pid"
# args = ["--error-pid"]
#
# [[tool.repro.trigger]]
# uses = "torch.multiprocessing.{ProcessRaisedException,ProcessExitedException}"
# in_file = '\.pid\b'
# when = "the handler reads the exception's pid"
#
# [[tool.repro.trigger]]
# uses = "torch.multiprocessing.spawn.Process*Exception"
# in_file = '\.pid\b'
# when = "the handler reads the exception's pid"
#
# [tool.repro.in_reports]
# needs = '''Process(?:Raised|Exited)Exception' object'''
# ///
"""A launcher's handler for a failed worker raises AttributeError itself.

The exception's pid was renamed to error_pid, with no alias. Before that, error_pid was declared but
never set, so neither name works on every release.
"""

import sys

import torch.multiprocessing as mp


def worker(rank):
    raise ValueError("bad batch")


failed = None
context = mp.start_processes(worker, nprocs=1, join=False, start_method="fork")
try:
    context.join()
except mp.ProcessRaisedException as error:
    failed = error.error_pid if "--error-pid" in sys.argv else error.pid
assert [failed] == context.pids()
