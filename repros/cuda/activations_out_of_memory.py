# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "One rank runs out of GPU memory for its activations"
# source = "Ascend training FAQ, 'Common Error Causes and Solutions': Out of Memory"
# reach = "most"
# kind = "environment"
# fidelity = "analogue"
# needs = {gpus = 1}
# tags = ["cuda", "out-of-memory"]
# reported_as = ['(NPU|HIP|XPU) out of memory\. Tried to allocate']
#
# [[tool.repro.symptom]]
# raises = "OutOfMemoryError"
# match = "CUDA out of memory"
# at = "in stage"
# rank = 1
#
# [[tool.repro.remedy]]
# summary = "Use a smaller micro-batch"
# args = ["--small-batch"]
#
# [[tool.repro.remedy]]
# summary = "Recompute activations in backward, with torch.utils.checkpoint"
# args = ["--recompute"]
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.backward()"
# device = "cuda"
# when = "the activations of a step do not fit in GPU memory"
#
# [tool.repro.in_reports]
# needs = 'forward|backward|train|step|epoch|batch|loss'
# # If the weights or the optimizer's state do not fit, a smaller batch cannot help.
# unless = 'in (?:_apply|_init_group|from_pretrained|load_state_dict|_ddp_init_helper|load):'
# perhaps = 'CUDA error: out of memory'
# ///
"""Forward keeps 1 GiB of activations for backward, and rank 1 has room for 768 MiB.

Only rank 1 reports the cause. Rank 0 is waiting to all-reduce gradients, and blames the network.

The report has the same message from an NPU's caching allocator. Here both ranks share one GPU,
over gloo, and a cap on rank 1's allocator stands in for a full device.
"""

import sys
import time

import torch
import torch.distributed as dist
from torch.utils.checkpoint import checkpoint


def stage(x):
    for _ in range(8):
        x = x.relu()  # Saves its output: 16 MiB for the full batch.
    return x


dist.init_process_group("gloo")
if dist.get_rank() == 1:
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(768 * 2**20 / total, 0)

weight = torch.ones(1024, device="cuda:0", requires_grad=True)
x = weight.expand(1024 if "--small-batch" in sys.argv else 4096, 1024)
for _ in range(8):
    x = checkpoint(stage, x, use_reentrant=False) if "--recompute" in sys.argv else stage(x)
x.mean(0).sum().backward()
dist.all_reduce(weight.grad)
assert weight.grad.tolist() == [2.0] * 1024, "the summed gradient is wrong"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
