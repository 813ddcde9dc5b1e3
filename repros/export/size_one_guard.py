# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "An exported program refuses a size of 1 that its dynamic dimension allows"
# source = "https://github.com/pytorch/pytorch/issues/181097"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "Guard failed: .* != 1"
#
# [[tool.repro.remedy]]
# summary = "Call program.module(check_guards=False)"
# args = ["--no-guards"]
#
# [[tool.repro.trigger]]
# uses = ["torch.export.Dim", "torch.export.ExportedProgram.module(check_guards=absent)"]
# in_file = '\b\d+ \* [A-Za-z_]\w*\s*[,}]|: [A-Za-z_]\w* \* \d+\s*[,}]'
# when = "one dimension is a multiple of another, the model reshapes it, and the module is called with a size of 1"
# ///
"""A batch of one raises "Guard failed: ... != 1", although the dimension was declared with min=1.

Tracing assumes that a dynamic size is not 1. module() now checks such assumptions at every call,
including those that the graph does not depend on.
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


class Groups(torch.nn.Module):
    def forward(self, flat, offset):
        return flat.view(3, -1)[0] + offset


batch = torch.export.Dim("batch", min=1, max=16)
program = torch.export.export(
    Groups(), (torch.rand(12), torch.rand(4)), dynamic_shapes=({0: 3 * batch}, {0: batch})
)
module = program.module(check_guards=False) if "--no-guards" in sys.argv else program.module()
single = (torch.rand(3), torch.rand(1))
torch.testing.assert_close(module(*single), Groups()(*single))
