# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.load no longer opens a TorchScript archive"
# source = "torch/serialization.py, 2.13.0 against 2.16.0"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["checkpoint", "jit"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "TorchScript archives are no longer supported"
#
# [[tool.repro.remedy]]
# summary = "Ship a state dict, and keep the model's code in Python"
# args = ["--state-dict"]
#
# [[tool.repro.trigger]]
# uses = ["torch.load(weights_only=False)", "torch.jit.{script,trace,save,load,freeze,ScriptModule}"]
# when = "the file is a TorchScript archive"
# ///
"""Loading a TorchScript archive raises RuntimeError, even with weights_only=False.

torch.load used to recognise such a file and hand it to torch.jit.load, which is gone. The archive
here holds a module that is compiled from a string, which all releases can still do.
"""

import sys

import torch


class Double(torch.jit.ScriptModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor([2.0]))
        self.define("def forward(self, x):\n    return self.weight * x\n")


if "--state-dict" in sys.argv:
    torch.save({"weight": torch.tensor([2.0])}, "model.pt")
    model = torch.nn.Linear(1, 1, bias=False)
    model.load_state_dict({"weight": torch.load("model.pt")["weight"][None]})
else:
    Double().save("model.pt")
    model = torch.load("model.pt", weights_only=False)
assert model(torch.tensor([3.0])).item() == 6
