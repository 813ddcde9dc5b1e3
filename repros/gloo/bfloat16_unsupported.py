# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Collectives on gloo reject bfloat16"
# source = "https://github.com/pytorch/pytorch/pull/113557"
# reach = "few"
# tags = ["collective"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "Invalid scalar type"
#
# [[tool.repro.remedy]]
# summary = "Reduce a float32 copy"
# args = ["--float32"]
#
# [[tool.repro.trigger]]
# uses = ["torch.distributed.{all_reduce,broadcast,all_gather,reduce}()", "torch.bfloat16"]
# backend = "gloo"
# when = "the tensor is bfloat16"
# ///
"""all_reduce of a bfloat16 tensor raises an error that does not name the dtype.

The backend picks gloo's routine from a fixed list of types, which lacked bfloat16.
"""

import sys
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
loss = torch.tensor([1.0 + dist.get_rank()], dtype=torch.bfloat16)
if "--float32" in sys.argv:
    loss = loss.float()

dist.all_reduce(loss)
assert loss.item() == 3, f"1 and 2 summed to {loss}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
