# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "An exported program asserts the dtype of a tensor that it casts"
# source = "https://github.com/pytorch/TensorRT/issues/3375"
# reach = "some"
# ranks = 1
# kind = "change"
# fidelity = "analogue"
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "Tensor dtype mismatch"
#
# [[tool.repro.remedy]]
# summary = "Erase the _assert_tensor_metadata nodes from the graph"
# args = ["--drop-asserts"]
#
# [[tool.repro.trigger]]
# uses = "torch.export.export"
# in_file = '^( *)(?:@torch\.compile.*\n *def |def forward\().*\n(?:\1[ )].*\n|\n)*?\1 .*\.(to\((dtype=)?torch\.(b?float|half|double)|float\(\)|half\(\))'
# when = "the model casts a tensor, and the program is run with another dtype than the example's, or by a backend that lacks aten._assert_tensor_metadata"
# ///
"""A model that casts its input accepts only the example's dtype once it is exported.

Export puts aten._assert_tensor_metadata before each .to(). The report is of a converter that does
not know this operator; here the assertion itself fails.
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


class Normalize(torch.nn.Module):
    def forward(self, image):
        return image.to(torch.float32) / 255


program = torch.export.export(Normalize(), (torch.zeros(2, dtype=torch.uint8),))
module = program.module()
if "--drop-asserts" in sys.argv:
    for node in list(module.graph.nodes):
        if "_assert_tensor_metadata" in str(node.target):
            module.graph.erase_node(node)
    module.recompile()
image = torch.tensor([0, 255], dtype=torch.int32)
torch.testing.assert_close(module(image), Normalize()(image))
