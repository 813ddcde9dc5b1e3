# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "An int64 arange with a fractional end has one more element"
# source = "measured: 2.13.0 against 2.14.1; no report found"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the range has another length"
#
# [[tool.repro.remedy]]
# summary = "Convert the bounds with int()"
# args = ["--int"]
#
# [[tool.repro.trigger]]
# uses = "torch.arange(start@0=not int, dtype=torch.long or torch.int64)"
# in_file = 'arange\(.*([^/]/[^/]|\.\d).*dtype=torch\.(long|int64)|^ *(\w+) = .*[^/\n]/[^/\n].*(\n.*){1,9}arange\(.*\b\3\b.*dtype=torch\.(long|int64)'
# when = "that value is a float with a fraction, such as n / 2 for an odd n"
#
# [[tool.repro.trigger]]
# uses = "torch.arange(end@1=not int, dtype=torch.long or torch.int64)"
# in_file = 'arange\(.*([^/]/[^/]|\.\d).*dtype=torch\.(long|int64)|^ *(\w+) = .*[^/\n]/[^/\n].*(\n.*){1,9}arange\(.*\b\3\b.*dtype=torch\.(long|int64)'
# when = "that value is a float with a fraction, such as n / 2 for an odd n"
#
# [[tool.repro.trigger]]
# uses = "torch.arange(step@2=not int, dtype=torch.long or torch.int64)"
# in_file = 'arange\(.*([^/]/[^/]|\.\d).*dtype=torch\.(long|int64)|^ *(\w+) = .*[^/\n]/[^/\n].*(\n.*){1,9}arange\(.*\b\3\b.*dtype=torch\.(long|int64)'
# when = "that value is a float with a fraction, such as n / 2 for an odd n"
# ///
"""arange(n / 2, dtype=torch.long) grows by one element for an odd n.

The bounds used to be truncated to integers before the length was computed. The length now comes
from the floats.
"""

import sys

import torch

n = 5
end = int(n / 2) if "--int" in sys.argv else n / 2
positions = torch.arange(end, dtype=torch.long)
assert positions.tolist() == list(range(n // 2)), f"the range has another length: {positions}"
