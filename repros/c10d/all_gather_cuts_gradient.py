# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "all_gather returns tensors without gradients, so a contrastive loss trains only in part"
# source = "https://github.com/huggingface/accelerate/issues/1154"
# reach = "many"
# kind = "pitfall"
# tags = ["common", "silent", "contrastive"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the gathered features gave no gradient"
#
# [[tool.repro.remedy]]
# summary = "Put the rank's own tensor back into the list, and scale the loss by the world size if gradients are averaged"
# args = ["--splice"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.{all_gather,all_gather_into_tensor}()"
# when = "the gathered tensors go into a loss, and the rank's own is not put back among them"
# ///
"""An encoder gets no gradient from a loss over the features of all ranks.

all_gather fills its outputs outside autograd, the caller's own entry included. Backward still
succeeds as long as something else in the loss, here a learned temperature, needs a gradient.
"""

import sys
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank = dist.get_rank()
weight = torch.ones(1, requires_grad=True)
temperature = torch.ones(1, requires_grad=True)
features = weight * (2 + rank)

gathered = [torch.empty(1), torch.empty(1)]
dist.all_gather(gathered, features)
if "--splice" in sys.argv:
    gathered[rank] = features
(gathered[0] * gathered[1] / temperature).backward()

assert weight.grad is not None, "the gathered features gave no gradient"
dist.all_reduce(weight.grad)
assert weight.grad == 12, f"the derivative of 2w * 3w at 1 came out as {weight.grad}"
time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
