# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "Compiled code keeps using the old value of a class attribute"
# source = "https://github.com/pytorch/pytorch/issues/176851"
# reach = "some"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the old value of the class attribute was used"
#
# [[tool.repro.remedy]]
# summary = "Read the attribute through an instance"
# args = ["--instance"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile"
# in_file = '^\s*(cls|[A-Z][a-z]\w*)\.[a-z]\w* [-+*]?= '
# when = "compiled code reads that attribute from the class, and it is set again after the first call"
# ///
"""After Settings.scale = 10, a compiled function still computes with the scale that it first saw.

Dynamo takes the attribute of the class for a constant and installs no guard on it, so nothing is
compiled again.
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


class Settings:
    scale = 1


settings = Settings()


def rescale(x):
    return x * (settings.scale if "--instance" in sys.argv else Settings.scale)


compiled = torch.compile(rescale, backend="eager", fullgraph=True)
x = torch.ones(2)
compiled(x)
Settings.scale = 10
got = compiled(x)
assert got.equal(rescale(x)), f"the old value of the class attribute was used: {got}"
