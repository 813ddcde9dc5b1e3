# /// script
# dependencies = ["torch>=2.5"]
#
# [tool.repro]
# title = "torch.onnx.export writes a newer opset by default"
# source = "https://github.com/pytorch/pytorch/pull/156023"
# reach = "many"
# kind = "change"
# fidelity = "analogue"
# ranks = 1
# tags = ["onnx", "silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the model needs opset (18|2[0-9])"
#
# [[tool.repro.remedy]]
# summary = "Pass opset_version"
# args = ["--pin"]
#
# [[tool.repro.trigger]]
# uses = "torch.onnx.export(opset_version=absent or None)"
# when = "what loads the model supports no opset above 17"
# ///
"""An unchanged export writes a model that a runtime limited to opset 17 cannot load.

The default opset rose from 17 to 18, and then to 20. Nothing shows until the model is deployed. The
lower bound on torch is where the exporter can be chosen.

The old exporter needs the onnx package only to search the finished model for custom functions. In
this analogue, where onnx is not installed, a stand-in that finds none takes its place.
"""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import torch

if not importlib.util.find_spec("onnx"):
    onnx = sys.modules["onnx"] = ModuleType("onnx")
    onnx.__spec__ = importlib.util.spec_from_loader("onnx", None)
    onnx.load_from_string = onnx.load_model_from_string = lambda data: SimpleNamespace(
        graph=SimpleNamespace(node=[])
    )

model, inputs = torch.nn.Linear(2, 2), (torch.ones(1, 2),)
if "--pin" in sys.argv:
    torch.onnx.export(model, inputs, "model.onnx", dynamo=False, opset_version=17)
else:
    torch.onnx.export(model, inputs, "model.onnx", dynamo=False)

# The file ends with its opset_import: field 8, of two bytes, whose field 2 is the version.
*field, opset = Path("model.onnx").read_bytes()[-4:]
assert field == [0x42, 2, 0x10], "the file has another layout"
assert opset <= 17, f"the model needs opset {opset}"
