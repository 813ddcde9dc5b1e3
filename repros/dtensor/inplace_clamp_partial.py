# /// script
# dependencies = ["torch>=2.2"]
#
# [tool.repro]
# title = "clamp_ on a Partial DTensor has no effect"
# source = "https://github.com/pytorch/pytorch/pull/164729"
# reach = "few"
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "clamp_ left the value unchanged"
#
# [[tool.repro.refusal]]
# raises = "RuntimeError"
# match = "in-place operations that require placement changes"
#
# [[tool.repro.remedy]]
# summary = "Use clamp and keep its result"
# args = ["--out-of-place"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.{clamp_,clip_,clamp_min_,clamp_max_,abs_,neg_,sqrt_,pow_,exp_,relu_,sigmoid_,tanh_}()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the tensor is a Partial DTensor, such as the sum or norm of a sharded one"
#
# [tool.repro.in_reports]
# unless = 'The input has placement \(Shard\(dim=\d+\),\)'
# ///
"""An in-place clamp of a pending sum is lost.

clamp_ needs the reduced value, so the dispatcher redistributes its input into a temporary and
clamps that. It then returns the original DTensor, untouched. Later releases refuse the operation,
so the out-of-place form is still needed.
"""

import sys
import time

import torch
import torch.distributed as dist

try:
    from torch.distributed.tensor import DeviceMesh, Shard, distribute_tensor
except ImportError:
    from torch.distributed._tensor import DeviceMesh, Shard, distribute_tensor


dist.init_process_group("gloo")
total = distribute_tensor(torch.ones(8), DeviceMesh("cpu", [0, 1]), [Shard(0)]).sum()

if "--out-of-place" in sys.argv:
    total = total.clamp(max=2)
else:
    total.clamp_(max=2)

got = total.full_tensor().item()
assert got != 8, "clamp_ left the value unchanged"
assert got == 2, f"8 clamped to 2 gave {got}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
