# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.load refuses a checkpoint that holds the job's argparse.Namespace"
# source = "https://github.com/pytorch/torchchat/issues/1356"
# reach = "most"
# kind = "change"
# ranks = 1
# tags = ["checkpoint", "resume"]
# handoff = {write = ["--write"], read = ["--read"]}
#
# [[tool.repro.symptom]]
# raises = "UnpicklingError"
# match = "Weights only load failed"
#
# [[tool.repro.remedy]]
# summary = "Allow the class with torch.serialization.add_safe_globals"
# args = ["--allow"]
#
# [[tool.repro.remedy]]
# summary = "Pass weights_only=False, for files that you trust"
# args = ["--trust"]
#
# [[tool.repro.trigger]]
# uses = "torch.load(weights_only=absent or None, pickle_module@2=absent or None)"
# when = "the file holds more than tensors and plain containers, such as a Namespace or a NumPy array"
#
# [tool.repro.in_reports]
# needs = 'Unsupported (?:global|class)|add_safe_globals|This file can still be loaded'
# ///
"""weights_only=True became the default of torch.load, since a pickle can run any code.

The restricted unpickler knows tensors and plain containers. A checkpoint that also keeps the
job's arguments as an object no longer loads, whichever release wrote it.
"""

import argparse
import sys

import torch

if "--read" not in sys.argv:
    torch.save({"weight": torch.arange(4.0), "args": argparse.Namespace(lr=0.5)}, "namespace.pt")

if "--write" not in sys.argv:
    if "--allow" in sys.argv:
        torch.serialization.add_safe_globals([argparse.Namespace])
    options = {"weights_only": False} if "--trust" in sys.argv else {}
    state = torch.load("namespace.pt", **options)
    assert (state["weight"].tolist(), state["args"].lr) == ([0, 1, 2, 3], 0.5), "wrong contents"
