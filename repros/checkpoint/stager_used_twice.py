# /// script
# dependencies = ["torch>=2.9", "numpy"]
#
# [tool.repro]
# title = "The second async_save with the same DefaultStager raises KeyError"
# source = "https://github.com/pytorch/pytorch/issues/183413"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "KeyError"
# match = "<class 'type'>"
# at = 'stag'
#
# [[tool.repro.remedy]]
# summary = "Make a new stager for each save, and close it afterwards"
# args = ["--new-stager"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.checkpoint.staging.DefaultStager()"
# when = "one stager serves more than one save"
# ///
"""A job that keeps one stager, so as to reuse its buffers, fails at its second checkpoint.

The fix for a leak closed the stager's copier after each use, which also emptied the table that
tells it how to copy each type.
"""

import sys
import time

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch.distributed.checkpoint.staging import DefaultStager, StagingOptions

dist.init_process_group("gloo")
options = StagingOptions(
    use_pinned_memory=False,
    use_shared_memory=False,
    use_async_staging=False,
    use_non_blocking_copy=False,
)
stager = DefaultStager(options)
for step in (1, 2):
    state = {"weight": torch.full((2,), float(step)), "step": step}
    dcp.async_save(state, checkpoint_id=f"step{step}", async_stager=stager).result()
    if "--new-stager" in sys.argv:
        stager.close()
        stager = DefaultStager(options)
stager.close()

loaded = {"weight": torch.zeros(2)}
dcp.load(loaded, checkpoint_id="step2")
assert loaded["weight"].tolist() == [2, 2]

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
