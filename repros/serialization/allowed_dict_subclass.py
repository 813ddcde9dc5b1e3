# /// script
# dependencies = ["torch>=2.5"]
#
# [tool.repro]
# title = "torch.load refuses a dict subclass although it was allowed with add_safe_globals"
# source = "torch/_weights_only_unpickler.py, 2.9.1 against 2.13.0"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["checkpoint"]
#
# [[tool.repro.symptom]]
# raises = "UnpicklingError"
# match = "Can only SETITEMS? for"
#
# [[tool.repro.remedy]]
# summary = "Convert it to a plain dict before saving"
# args = ["--plain"]
#
# [[tool.repro.trigger]]
# uses = "torch.serialization.{add_safe_globals,safe_globals}"
# in_file = '(?i)\b(?!ordered)\w*[a-z]dict\b|\bCounter\b'
# when = "an allowed class is a subclass of dict, such as defaultdict or EasyDict"
# ///
"""A checkpoint that holds a defaultdict or an attribute dict cannot be loaded with weights_only.

The restricted unpickler now sets items only on dict, OrderedDict and Counter themselves. The list
of allowed classes is not consulted.
"""

import sys

import torch


class Config(dict):
    pass


config = Config(lr=0.5, epochs=3)
torch.save({"config": dict(config) if "--plain" in sys.argv else config}, "checkpoint.pt")

torch.serialization.add_safe_globals([Config])
assert torch.load("checkpoint.pt", weights_only=True)["config"] == {"lr": 0.5, "epochs": 3}
