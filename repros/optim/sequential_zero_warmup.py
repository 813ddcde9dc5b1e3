# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "With a warm-up of no steps, SequentialLR keeps the warm-up's low rate"
# source = "https://github.com/pytorch/pytorch/issues/185872"
# reach = "some"
# ranks = 1
# tags = ["silent", "scheduler"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the run did not start at the full rate"
#
# [[tool.repro.remedy]]
# summary = "Leave the warm-up scheduler out when it has no steps"
# args = ["--leave-out"]
#
# [[tool.repro.trigger]]
# uses = "torch.optim.lr_scheduler.SequentialLR()"
# when = "the first milestone is 0"
# ///
"""With a first milestone of 0, the whole run trains at the warm-up's starting fraction of the rate.

SequentialLR's constructor starts its first scheduler whatever the milestones. The switch to the
second, which would restore the rate, is due at step 0 and so never comes. Later releases start the
second scheduler at once, so the same configuration trains at ten times the rate there.
"""

import sys

import torch
from torch.optim.lr_scheduler import LinearLR, SequentialLR, StepLR

warm_up_steps = 0
optimizer = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], lr=1.0)
schedule = StepLR(optimizer, step_size=100)
if warm_up_steps or "--leave-out" not in sys.argv:
    warm_up = LinearLR(optimizer, start_factor=0.1, total_iters=warm_up_steps)
    schedule = SequentialLR(optimizer, [warm_up, schedule], milestones=[warm_up_steps])

rates = []
for _ in range(3):
    rates.append(optimizer.param_groups[0]["lr"])
    optimizer.step()
    schedule.step()
assert rates == [1, 1, 1], f"the run did not start at the full rate: {rates}"
