# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "run_decompositions keeps the operators for nearest and bilinear upsampling"
# source = "https://github.com/pytorch/pytorch/pull/147153"
# reach = "few"
# ranks = 1
# kind = "change"
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "upsampling was not decomposed"
#
# [[tool.repro.remedy]]
# summary = "Pass a table that holds the decompositions of these operators"
# args = ["--table"]
#
# [[tool.repro.trigger]]
# uses = ["torch.export.ExportedProgram.run_decompositions", "torch.nn.functional.interpolate"]
# when = "the graph goes to a backend that lacks upsample_nearest2d.vec or upsample_bilinear2d.vec"
#
# [[tool.repro.trigger]]
# uses = ["torch.export.ExportedProgram.run_decompositions", "torch.nn.Upsample"]
# when = "the graph goes to a backend that lacks upsample_nearest2d.vec or upsample_bilinear2d.vec"
# ///
"""A backend meets upsample_nearest2d.vec in a graph that used to hold only indexing.

This operator and upsample_bilinear2d.vec belong to core ATen, so the default table no longer
decomposes them.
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


class Enlarge(torch.nn.Module):
    def forward(self, image):
        return torch.nn.functional.interpolate(image, scale_factor=2.0, mode="nearest")


program = torch.export.export(Enlarge(), (torch.rand(1, 1, 2, 2),))
if "--table" in sys.argv:
    aten = torch.ops.aten
    upsampling = [aten.upsample_nearest2d.vec, aten.upsample_nearest2d.default]
    program = program.run_decompositions(torch._decomp.get_decompositions(upsampling))
else:
    program = program.run_decompositions()
kept = [str(node.target) for node in program.graph.nodes if "upsample" in str(node.target)]
assert not kept, f"upsampling was not decomposed: {kept}"
