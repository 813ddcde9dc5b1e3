# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.load cannot read what torch.save wrote to a name that ends in .safetensors"
# source = "https://github.com/pytorch/pytorch/pull/170592"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["checkpoint"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "safetensors is not installed"
#
# [[tool.repro.symptom]]
# raises = "SafetensorError"
# match = "deserializing header"
#
# [[tool.repro.remedy]]
# summary = "Pass an open file, or rename it"
# args = ["--open"]
#
# [[tool.repro.trigger]]
# uses = ["torch.save()", "torch.load()"]
# text = '\.safetensors'
# in_file = '(?i)torch\.save\(.*safetensors'
# when = "a file with that suffix is written by torch.save and read by torch.load"
# ///
"""A checkpoint that torch.save wrote as model.safetensors no longer loads.

torch.save ignores the suffix and writes its own format. torch.load now goes by the suffix, and
hands the file to the safetensors package without looking at its contents.
"""

import sys

import torch

torch.save({"weight": torch.arange(4.0)}, "model.safetensors")

if "--open" in sys.argv:
    with open("model.safetensors", "rb") as file:
        loaded = torch.load(file)
else:
    loaded = torch.load("model.safetensors")
assert loaded["weight"].tolist() == [0, 1, 2, 3]
