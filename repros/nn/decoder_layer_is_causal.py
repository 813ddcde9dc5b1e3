# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "TransformerDecoder passes tgt_is_causal to layers that do not take it"
# source = "https://github.com/k2-fsa/icefall/issues/1994"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = "unexpected keyword argument 'tgt_is_causal'"
#
# [[tool.repro.remedy]]
# summary = "Accept tgt_is_causal and memory_is_causal in the layer's forward"
# args = ["--accept"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.TransformerDecoder()"
# when = "its layer is your own, with a forward that does not take tgt_is_causal"
#
# [tool.repro.in_reports]
# needs = 'TransformerDecoder|modules[/\\]transformer\.py'
# ///
"""A custom decoder layer with the four mask arguments fails inside TransformerDecoder.

The decoder now passes two causality hints to every layer.
"""

import sys

import torch
from torch import nn


class Layer(nn.TransformerDecoderLayer):
    def forward(
        self, tgt, memory, tgt_mask, memory_mask, tgt_key_padding_mask, memory_key_padding_mask
    ):
        return tgt + self.multihead_attn(tgt, memory, memory)[0]


class HintedLayer(Layer):
    def forward(self, tgt, memory, tgt_is_causal=False, memory_is_causal=False, **masks):
        return super().forward(tgt, memory, **masks)


layer = HintedLayer(4, 2, 4) if "--accept" in sys.argv else Layer(4, 2, 4)
x = torch.ones(3, 1, 4)
assert nn.TransformerDecoder(layer, 1)(x, x).shape == x.shape
