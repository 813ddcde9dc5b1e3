# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "One rank runs out of memory for its activations, and its peer loses the connection"
# source = "Ascend training FAQ, 'Common Error Causes and Solutions': Out of Memory"
# reach = "most"
# kind = "environment"
# fidelity = "analogue"
# tags = ["out-of-memory"]
# reported_as = ['(CUDA|NPU) out of memory\. Tried to allocate']
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "DefaultCPUAllocator: (can't allocate|not enough) memory"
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
# when = "the activations of a step do not fit in memory"
#
# [tool.repro.in_reports]
# needs = 'forward|backward|train|step|epoch|batch|loss'
# # If the weights or the optimizer's state do not fit, a smaller batch cannot help.
# unless = 'in (?:_apply|_init_group|from_pretrained|load_state_dict|_ddp_init_helper|load):'
# ///
"""Forward keeps 128 MiB of activations for backward, and rank 1 has room for 96.

Only rank 1 reports the cause. Rank 0 is waiting to all-reduce gradients, and blames the network.

The report is of an NPU's memory (see also cuda/activations_out_of_memory). In this analogue a
limit on the address space plays the full device.
"""

import ctypes
import resource
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.checkpoint import checkpoint

M_MMAP_THRESHOLD = -3


def stage(x):
    for _ in range(8):
        x = x.relu()  # Saves its output: 2 MiB for the full batch.
    return x


def gradient(rows):
    weight = torch.ones(1024, requires_grad=True)
    x = weight.expand(rows, 1024)
    for _ in range(8):
        x = checkpoint(stage, x, use_reentrant=False) if "--recompute" in sys.argv else stage(x)
    x.mean(0).sum().backward()
    dist.all_reduce(weight.grad)
    return weight.grad


# Make glibc unmap freed tensors at once, so that the limit measures live ones.
ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 2**20)
dist.init_process_group("gloo")
gradient(rows=1)  # Lazy imports and threads take their share before the limit is set.
if dist.get_rank() == 1:
    size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    _, hard = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (size + 96 * 2**20, hard))

result = gradient(rows=128 if "--small-batch" in sys.argv else 512)
assert result.tolist() == [2.0] * 1024, "the summed gradient is wrong"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
