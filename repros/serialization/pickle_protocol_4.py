# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.load refuses a plain state dict that was saved with pickle_protocol=4"
# source = "https://github.com/pytorch/pytorch/issues/118092"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["checkpoint"]
#
# [[tool.repro.symptom]]
# raises = "UnpicklingError"
# match = "Unsupported operand 149"
#
# [[tool.repro.remedy]]
# summary = "Save with the default protocol"
# args = ["--default"]
#
# [[tool.repro.remedy]]
# summary = "Pass weights_only=False, for files that you trust"
# args = ["--trust"]
#
# [[tool.repro.trigger]]
# uses = "torch.save(pickle_protocol@3=4 or 5 or pickle.HIGHEST_PROTOCOL)"
# when = "the file is read without weights_only=False"
# ///
"""A file of nothing but tensors fails to load if it was saved with a newer pickle protocol.

The restricted unpickler, now the default, implements the opcodes of protocol 2. It stops at the
frame marker that opens a pickle of protocol 4 or 5, so allowing classes does not help.
"""

import sys

import torch

weights = {"weight": torch.arange(4.0)}
if "--default" in sys.argv:
    torch.save(weights, "weights.pt")
else:
    torch.save(weights, "weights.pt", pickle_protocol=4)

options = {"weights_only": False} if "--trust" in sys.argv else {}
assert torch.load("weights.pt", **options)["weight"].tolist() == [0, 1, 2, 3]
