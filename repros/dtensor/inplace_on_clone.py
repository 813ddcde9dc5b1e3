# /// script
# dependencies = ["torch>=2.5"]
#
# [tool.repro]
# title = "An in-place operation on the clone of a Partial DTensor raises, or is lost"
# source = "https://github.com/pytorch/pytorch/pull/182730"
# reach = "few"
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'aten\.sqrt_\.default: in-place operations that require placement changes'
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the clone does not hold the root"
#
# [[tool.repro.remedy]]
# summary = "Use the out-of-place operation"
# args = ["--out-of-place"]
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.{sqrt_,abs_,tanh_,sigmoid_,relu_,exp_,pow_,sub_,div_,lerp_,addcdiv_,addcmul_}()",
#   "torch.Tensor.clone()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "the clone is of a Partial DTensor, such as the sum of a sharded one"
#
# [[tool.repro.trigger]]
# uses = [
#   "torch.Tensor.{masked_fill_,clamp_,copy_}()",
#   "torch.Tensor.clone()",
#   "torch.distributed.{tensor,_tensor}.{DTensor,distribute_tensor,distribute_module,Shard}",
# ]
# when = "it writes into the clone of a Partial DTensor, such as the sum of a sharded one"
# ///
"""Whether clone() completes a pending reduction depends on the release.

Where it does, the clone is Replicate and can be changed in place. Where it stays Partial, a non-
linear in-place operation fails as in dtensor/inplace_clamp_partial, and copying a sharded tensor
into it raises "redistribute from S(0) to P(avg) not supported yet".
"""

import sys
import time

import torch
import torch.distributed as dist
from torch.distributed.tensor import DeviceMesh, Shard, distribute_tensor

dist.init_process_group("gloo")
mesh = DeviceMesh("cpu", [0, 1])

total = distribute_tensor(torch.tensor([2.0, 7.0]), mesh, [Shard(0)]).sum()

root = total.sqrt() if "--out-of-place" in sys.argv else total.clone().sqrt_()
got = root.full_tensor().item()
assert got == 3, f"the clone does not hold the root of 9: {got}"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
