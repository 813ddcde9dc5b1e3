# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "A locally synchronized new_group hangs if its members belong to different numbers of groups"
# source = "https://github.com/pytorch/pytorch/issues/173608"
# reach = "few"
# timeout = 20
# tags = ["subgroup", "hang"]
#
# [[tool.repro.symptom]]
# hangs = "in new_group"
#
# [[tool.repro.remedy]]
# summary = "Leave use_local_synchronization off"
# args = ["--global"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.new_group(use_local_synchronization@4=True)"
# when = "an earlier group holds only some of the members"
#
# [tool.repro.in_reports]
# needs = 'use_local_synchronization'
# ///
"""new_group with use_local_synchronization hangs after a group that only some ranks are in.

The group's name was a hash of its ranks and of the number of groups that the process belongs to.
Members with different counts look for each other under different store keys.
"""

import sys
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
dist.new_group([0])
dist.barrier()  # so that a late rank is awaited here, and not in the next line

if "--global" in sys.argv:
    group = dist.new_group([0, 1])
else:
    group = dist.new_group([0, 1], use_local_synchronization=True)

total = torch.ones(1)
dist.all_reduce(total, group=group)
assert total.item() == 2, f"two ones summed to {total}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
