# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "An exported graph has no slice node for a bare colon"
# source = "exported graphs, 2.6.0 against 2.9.1"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the pass found no slice"
#
# [[tool.repro.remedy]]
# summary = "Match the node that is always there, such as the select"
# args = ["--select"]
#
# [[tool.repro.trigger]]
# uses = "torch.ops.aten.slice"
# when = "a pass over an exported graph looks for the slice that x[:, i] used to leave"
#
# [[tool.repro.trigger]]
# text = 'aten(\.|::)slice\b'
# when = "a pass over an exported graph looks for the slice that x[:, i] used to leave"
# ///
"""A graph pass that knows the pooling of the last token by its slice no longer finds it."""

import sys

import torch


class Pooler(torch.nn.Module):
    def forward(self, tokens):
        return tokens[:, -1].tanh()


graph = torch.export.export(Pooler(), (torch.zeros(2, 4, 3),)).graph
targets = [node.target for node in graph.nodes]
assert torch.ops.aten.tanh.default in targets
wanted = torch.ops.aten.select.int if "--select" in sys.argv else torch.ops.aten.slice.Tensor
assert wanted in targets, f"the pass found no slice among {targets}"
