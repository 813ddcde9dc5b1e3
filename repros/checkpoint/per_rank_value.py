# /// script
# dependencies = ["torch>=2.3", "numpy"]
#
# [tool.repro]
# title = "A distributed checkpoint keeps one rank's copy of a plain tensor that differs by rank"
# source = "https://github.com/pytorch/pytorch/issues/120356"
# reach = "some"
# kind = "pitfall"
# tags = ["silent", "resume"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "this rank got another rank's state"
#
# [[tool.repro.remedy]]
# summary = "Put the rank in the key of state that differs by rank"
# args = ["--rank-key"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.distributed.checkpoint.{save,async_save}()",
#   "torch.get_rng_state()",
# ]
# when = "the state is saved under the same key on every rank"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.distributed.checkpoint.{save,async_save}()",
#   "torch.cuda.get_rng_state()",
# ]
# when = "the state is saved under the same key on every rank"
# ///
"""After a resume, every rank has the same random state.

Anything that is not sharded is taken to be the same on all ranks, and is written once. The same
goes for a data loader's position.
"""

import sys
import time

import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp

dist.init_process_group("gloo")
torch.manual_seed(dist.get_rank())
key = f"rng_{dist.get_rank()}" if "--rank-key" in sys.argv else "rng"
own = torch.get_rng_state()
dcp.save({key: own}, checkpoint_id="per_rank")

state = {key: torch.zeros_like(own)}
dcp.load(state, checkpoint_id="per_rank")

assert torch.equal(state[key], own), "this rank got another rank's state"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
