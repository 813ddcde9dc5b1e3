# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "torch.export.save fails on a model that has a sparse buffer"
# source = "measured: 2.8.0 against 2.9.1; no report found"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "NotImplementedError"
# match = "Cannot access storage of SparseTensorImpl"
#
# [[tool.repro.remedy]]
# summary = "Keep the buffer dense"
# args = ["--dense"]
#
# [[tool.repro.trigger]]
# uses = "torch.export.save"
# in_file = "to_sparse|sparse_coo_tensor"
# when = "a buffer of the exported model is sparse"
# ///
"""Saving an exported program raises "Cannot access storage of SparseTensorImpl".

The weights used to be pickled. They are now written as the bytes of their storages, and a sparse
tensor has none.
"""

import io
import sys

import torch

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


class Graph(torch.nn.Module):
    def __init__(self):
        super().__init__()
        adjacency = torch.eye(3)
        self.register_buffer(
            "adjacency", adjacency if "--dense" in sys.argv else adjacency.to_sparse()
        )

    def forward(self, x):
        return self.adjacency.to_dense() @ x


x = torch.rand(3, 2)
file = io.BytesIO()
torch.export.save(torch.export.export(Graph(), (x,)), file)
file.seek(0)
torch.testing.assert_close(torch.export.load(file).module()(x), Graph()(x))
