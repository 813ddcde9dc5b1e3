# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Hooks inside a TransformerEncoderLayer are skipped in inference"
# source = "https://github.com/pytorch/pytorch/issues/128413"
# reach = "few"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the hook never ran"
#
# [[tool.repro.remedy]]
# summary = "Run the layer with gradients enabled, which avoids the fast path"
# args = ["--grad"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.Module.{register_forward_hook,register_forward_pre_hook}()", "torch.nn.TransformerEncoderLayer(batch_first=True)"]
# when = "the hook is on a part of the encoder layer, which runs in eval mode without gradients"
# ///
"""A hook that collects activations gets nothing under no_grad.

The layer's fused fast path never calls its submodules. Later releases skip that path when a hook is
attached.
"""

import sys

import torch
from torch import nn

layer = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True).eval()
activations = []
layer.linear1.register_forward_hook(lambda module, args, out: activations.append(out))
with torch.set_grad_enabled("--grad" in sys.argv):
    layer(torch.ones(1, 3, 4))
assert len(activations) == 1, "the hook never ran"
