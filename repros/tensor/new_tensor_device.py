# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "x.new_tensor(other) moves the copy to x's device"
# source = "https://github.com/pytorch/pytorch/pull/144958"
# reach = "some"
# kind = "change"
# fidelity = "analogue"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the copy left the CPU"
#
# [[tool.repro.remedy]]
# summary = "Pass the device that you want"
# args = ["--device"]
#
# [[tool.repro.trigger]]
# uses = "torch.Tensor.new_tensor(data@0=not (list or tuple or int or float), device=absent)"
# in_file = 'cuda|cpu|"meta"'
# when = "the data is itself a tensor, on another device"
# ///
"""Given a tensor on another device, new_tensor no longer leaves the copy there.

It used to take only the dtype from x when the data was a tensor. It now takes the device too, as it
always did for lists. In this analogue the meta device stands in for a GPU.
"""

import sys

import torch

weight = torch.empty(2, device="meta")
lengths = torch.tensor([3, 5])
if "--device" in sys.argv:
    copy = weight.new_tensor(lengths, device=lengths.device)
else:
    copy = weight.new_tensor(lengths)
assert copy.device.type == "cpu", f"the copy left the CPU: {copy.device}"
assert copy.tolist() == [3.0, 5.0], "the copy is wrong"
