# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.load refuses every checkpoint that is not a zip file, even a plain state dict"
# source = "torch/serialization.py, 2.13.0 against 2.16.0"
# reach = "most"
# kind = "change"
# ranks = 1
# tags = ["checkpoint"]
#
# [[tool.repro.symptom]]
# raises = "UnpicklingError"
# match = "not in the zipfile format"
#
# [[tool.repro.remedy]]
# summary = "Pass weights_only=False, for files that you trust"
# args = ["--trust"]
#
# [[tool.repro.remedy]]
# summary = "Save the file again in the default format"
# args = ["--zip"]
#
# [[tool.repro.trigger]]
# uses = "torch.save(_use_new_zipfile_serialization=False)"
# when = "the file is read without weights_only=False"
#
# [[tool.repro.trigger]]
# uses = "torch.load(weights_only=absent or True)"
# when = "the file is not a zip file: it dates from before torch 1.6, or was saved in the old format"
#
# [[tool.repro.trigger]]
# uses = "torch.hub.load_state_dict_from_url(weights_only=True)"
# when = "the file dates from before torch 1.6"
#
# [[tool.repro.trigger]]
# text = "_load_from_bytes"
# when = "an unpickler replaces that function with a call of torch.load"
#
# [tool.repro.in_reports]
# needs = '_load_from_bytes|from_url|(?:old|legacy) format'
# ///
"""Weights in the format from before torch 1.6 no longer load with the default arguments.

The restricted unpickler now reads only zip files, whatever the others hold. Many published weights
are in the old format, and so is each storage inside a tensor written by plain pickle.
"""

import sys

import torch

weights = {"weight": torch.arange(4.0)}
if "--zip" in sys.argv:
    torch.save(weights, "weights.pth")
else:
    torch.save(weights, "weights.pth", _use_new_zipfile_serialization=False)

if "--trust" in sys.argv:
    loaded = torch.load("weights.pth", weights_only=False)
else:
    loaded = torch.load("weights.pth")
assert loaded["weight"].tolist() == [0, 1, 2, 3]
