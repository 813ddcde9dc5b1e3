# /// script
# dependencies = ["torch>=2.2"]
#
# [tool.repro]
# title = "PT2E quantization is no longer part of torch"
# source = "https://github.com/TexasInstruments/edgeai-tensorlab/issues/25"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "ModuleNotFoundError"
# match = 'torch\.ao\.quantization\.quantize(_pt2e|r)'
#
# [[tool.repro.remedy]]
# summary = "Move to torchao.quantization.pt2e or, as run here, to torch's FX graph mode quantization"
# args = ["--fx"]
#
# [[tool.repro.trigger]]
# uses = "torch.ao.quantization.{quantize_pt2e,pt2e,quantizer}"
# ///
"""Importing prepare_pt2e or a quantizer raises ModuleNotFoundError.

The whole flow moved to the torchao package. That is the intended migration; the remedy that is run
here needs no other package.
"""

import sys

import torch

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

model, x = torch.nn.Sequential(torch.nn.Linear(2, 2)).eval(), torch.ones(4, 2)
if "--fx" in sys.argv:
    from torch.ao.quantization import get_default_qconfig_mapping
    from torch.ao.quantization.quantize_fx import prepare_fx

    prepared = prepare_fx(model, get_default_qconfig_mapping(), (x,))
else:
    from torch.ao.quantization.quantize_pt2e import prepare_pt2e
    from torch.ao.quantization.quantizer import xnnpack_quantizer as xnnpack

    quantizer = xnnpack.XNNPACKQuantizer().set_global(xnnpack.get_symmetric_quantization_config())
    prepared = prepare_pt2e(torch.export.export(model, (x,)).module(), quantizer)
assert torch.allclose(prepared(x), model(x)), "the prepared model is wrong"
