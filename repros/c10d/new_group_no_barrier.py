# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "new_group no longer waits for the ranks outside the group"
# source = "https://github.com/pytorch/pytorch/pull/103033"
# reach = "some"
# kind = "change"
# tags = ["subgroup", "init"]
#
# [[tool.repro.symptom]]
# raises = "FileNotFoundError"
# match = "vocabulary"
# rank = 1
#
# [[tool.repro.remedy]]
# summary = "Call barrier() where the ranks must meet"
# args = ["--barrier"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.new_group(ranks@0=not None)"
# when = "no barrier or collective separates what one rank writes before this call from what another reads after it"
# ///
"""A rank runs ahead past new_group, and reads a file that another has yet to write.

init_process_group and new_group used to end with a barrier over all ranks, on which scripts
relied without saying so. It now runs only if TORCH_DIST_INIT_BARRIER=1. Members of a gloo group
still wait for each other as they connect. NCCL, which connects lazily, does not even do that.
"""

import sys
import time
from pathlib import Path

import torch.distributed as dist

dist.init_process_group("gloo")
path = Path("vocabulary.txt")

if dist.get_rank() == 0:
    time.sleep(1.5)  # preprocessing
    path.write_text("a b c")
dist.new_group([0])
if "--barrier" in sys.argv:
    dist.barrier()

assert path.read_text() == "a b c"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
