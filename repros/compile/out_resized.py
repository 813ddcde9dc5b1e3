# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "An empty tensor passed as out= breaks the compiled graph"
# source = "https://github.com/pytorch/pytorch/issues/145220"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "Unsupported"
# match = "out variants with resizing|Shape mismatch with out="
#
# [[tool.repro.remedy]]
# summary = "Create the out tensor with the shape of the result"
# args = ["--sized"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile(fullgraph=True)"
# in_file = 'torch\.\w+\(.*\bout='
# when = "compiled code passes an out tensor that the operator has to resize"
# ///
"""An operator that has to resize its out= tensor is an error with fullgraph=True.

Eager mode resizes an empty out tensor without a warning, and Dynamo used to trace that. Without
fullgraph=True it now breaks the graph there.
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


def full_rows(mask):
    result = torch.empty(len(mask) if "--sized" in sys.argv else 0, dtype=torch.bool)
    torch.all(mask, dim=1, out=result)
    return result


mask = torch.tensor([[True, True], [True, False]])
got = torch.compile(full_rows, backend="eager", fullgraph=True)(mask)
assert got.equal(full_rows(mask)), f"the rows are wrong: {got}"
