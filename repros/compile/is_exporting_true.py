# /// script
# dependencies = ["torch>=2.7"]
#
# [tool.repro]
# title = "torch.compiler.is_exporting() is true under torch.compile"
# source = "https://github.com/pytorch/pytorch/issues/176347"
# reach = "few"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the branch for export ran"
#
# [[tool.repro.remedy]]
# summary = "Tell the model with a flag of your own that it is being exported"
# args = ["--own-flag"]
#
# [[tool.repro.trigger]]
# uses = ["torch.compiler.is_exporting", "torch.compile"]
# when = "compiled code calls it"
# ///
"""Code that is meant only for export also runs under torch.compile.

Dynamo replaces is_exporting() with the constant True whenever it traces, whether or not for an
export.
"""

import sys

import torch
from torch._dynamo.utils import counters

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

FOR_EXPORT = False


def head(logits):
    exporting = FOR_EXPORT if "--own-flag" in sys.argv else torch.compiler.is_exporting()
    return logits.softmax(0) if exporting else logits * 2


got = torch.compile(head, backend="eager")(torch.ones(2)).tolist()
assert got == [2, 2], f"the branch for export ran: {got}"
assert counters["stats"]["unique_graphs"], "nothing was compiled"
