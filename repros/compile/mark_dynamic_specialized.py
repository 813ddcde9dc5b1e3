# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "mark_dynamic raises when the marked size is used to narrow a tensor to its full length"
# source = "PyTorch 2.8 release notes, backwards incompatible changes"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "ConstraintViolationError"
# match = "Constraints violated"
#
# [[tool.repro.remedy]]
# summary = "Use maybe_mark_dynamic, which lets the size be specialized"
# args = ["--maybe"]
#
# [[tool.repro.trigger]]
# uses = "torch._dynamo.mark_dynamic"
# when = "the marked size ends up fixed, for instance by narrowing a static tensor to its whole length"
#
# [tool.repro.in_reports]
# needs = 'You marked .{1,200} as dynamic'
# ///
"""A size marked as dynamic fails with "Constraints violated" when it fills a position table.

Narrowing a static table to its whole length takes a path that holds for that length only. Some
releases lost the guard for it, and accepted the code. With the guard in place the size is a
constant, which mark_dynamic forbids.
"""

import sys

import torch
import torch._dynamo
from torch._dynamo.utils import counters

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)


@torch.compile(backend="aot_eager")
def embed(tokens, table):
    return tokens + 1, table.narrow(1, 0, tokens.size(0)).clone()


tokens, table = torch.zeros(8), torch.rand(2, 8)
if "--maybe" in sys.argv:
    torch._dynamo.maybe_mark_dynamic(tokens, 0)
else:
    torch._dynamo.mark_dynamic(tokens, 0)
assert torch.equal(embed(tokens, table)[1], table), "the positions are wrong"
assert counters["stats"]["unique_graphs"], "nothing was compiled"
