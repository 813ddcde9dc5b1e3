# /// script
# dependencies = ["torch>=2.2"]
#
# [tool.repro]
# title = "torch.cond refuses a branch that returns its input"
# source = "PyTorch 2.8 release notes, backwards incompatible changes"
# reach = "few"
# kind = "change"
# ranks = 1
# reported_as = ['(?s)UncapturedHigherOrderOpError.{0,600}?[Aa]liasing']
#
# [[tool.repro.symptom]]
# raises = "UncapturedHigherOrderOpError"
# match = "(?i)aliasing|Cond doesn.t work unless"
#
# [[tool.repro.remedy]]
# summary = "Return a clone from the branch"
# args = ["--clone"]
#
# [[tool.repro.trigger]]
# uses = "torch.cond"
# when = "a branch returns one of its operands, or a view of one"
# ///
"""A branch of torch.cond that leaves its operand as it is fails to compile.

Dynamo now checks that the outputs of a branch do not alias its inputs, and cond cannot fall back to
eager.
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


def keep(x):
    return x.clone() if "--clone" in sys.argv else x


@torch.compile(backend="eager")
def clip(x):
    return torch.cond(x.sum() > 10, lambda x: x / 2, keep, [x])


assert clip(torch.ones(2)).tolist() == [1, 1], "the wrong branch ran"
