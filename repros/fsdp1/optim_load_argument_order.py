# /// script
# dependencies = ["torch>=2.2", "numpy"]
#
# [tool.repro]
# title = "FSDP.optim_state_dict_to_load takes the state last, where 2.0 took it first"
# source = "https://github.com/pytorch/pytorch/pull/96534"
# reach = "some"
# kind = "change"
# tags = ["optimizer", "resume"]
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "unhashable type: 'dict'"
#
# [[tool.repro.remedy]]
# summary = "Pass model, optim and optim_state_dict by keyword"
# args = ["--keywords"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.fsdp.FullyShardedDataParallel.optim_state_dict_to_load(@0=...)"
# when = "the saved state is the first argument, as 2.0 had it"
#
# [tool.repro.in_reports]
# needs = 'optim_state_dict_to_load'
# ///
"""A resume that was written for torch 2.0 passes the saved state where the model now goes.

2.1 changed the order from (optim_state_dict, model, optim) to (model, optim, optim_state_dict).
The lower bound on torch is where FSDP first trains on a CPU, so the script cannot show 2.0
passing.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import FullyShardedDataParallel as FSDP

dist.init_process_group("gloo")
model = FSDP(nn.Linear(2, 2), device_id=torch.device("cpu"))
optimizer = torch.optim.Adam(model.parameters())
model(torch.ones(1, 2)).sum().backward()
optimizer.step()
saved = FSDP.optim_state_dict(model, optimizer)

resumed = torch.optim.Adam(model.parameters())
if "--keywords" in sys.argv:
    state = FSDP.optim_state_dict_to_load(model=model, optim=resumed, optim_state_dict=saved)
else:
    state = FSDP.optim_state_dict_to_load(saved, model, resumed)
resumed.load_state_dict(state)

(flat,) = model.parameters()
assert torch.equal(resumed.state[flat]["exp_avg"], optimizer.state[flat]["exp_avg"])

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
