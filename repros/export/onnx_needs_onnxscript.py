# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.onnx.export uses the new exporter by default, which needs onnxscript"
# source = "https://github.com/open-edge-platform/anomalib/issues/3050"
# reach = "many"
# kind = "change"
# fidelity = "analogue"
# ranks = 1
# tags = ["onnx"]
#
# [[tool.repro.symptom]]
# raises = "ModuleNotFoundError"
# match = "No module named 'onnxscript'"
#
# [[tool.repro.remedy]]
# summary = "Pass dynamo=False to keep the old exporter, or else install onnxscript"
# args = ["--old-exporter"]
#
# [[tool.repro.trigger]]
# uses = "torch.onnx.export(dynamo=absent)"
# when = "onnxscript is not installed, or the model is one that torch.export cannot trace"
#
# [tool.repro.in_reports]
# needs = '(?i)\bonnx\b'
# ///
"""An unchanged call of torch.onnx.export fails with "No module named 'onnxscript'".

The default changed from the TorchScript exporter to one built on torch.export, and torch does not
install what that one needs.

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
if "--old-exporter" in sys.argv:
    torch.onnx.export(model, inputs, "model.onnx", dynamo=False)
else:
    torch.onnx.export(model, inputs, "model.onnx")
assert b"Gemm" in Path("model.onnx").read_bytes(), "the model was not exported"
