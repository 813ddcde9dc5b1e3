# /// script
# dependencies = ["torch"]
#
# [tool.repro]
# title = "clamp with a value on the bound is silently wrong (family)"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "wrong result of clamp with a value on the bound:"
#
# [[tool.repro.trigger]]
# uses = "torch.clamp"
# when = "it does so as this repro does"
# ///
"""This is right on torch 2.13.0+cu130, and is silently wrong on 2.16.0+cu132.

TODO: explain the cause, and add a remedy and a source to the header.
"""

import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
torch.manual_seed(0)
x = torch.ones(1, requires_grad=True)
torch.clamp(x, max=1.0).sum().backward()
got, expected = x.grad, torch.ones(1)
torch.testing.assert_close(
    got,
    expected,
    rtol=0.0001,
    atol=0.0001,
    equal_nan=True,
    msg=lambda details: "wrong result of clamp with a value on the bound: " + details,
)

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
