# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "An exported program's module() raises SyntaxError if a string input holds a quote"
# source = "measured: 2.8.0 against 2.9.1; no report found"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "SyntaxError"
# match = "unterminated string literal"
# at = "_unlift"
#
# [[tool.repro.remedy]]
# summary = "Call program.module(check_guards=False)"
# args = ["--no-guards"]
#
# [[tool.repro.trigger]]
# uses = ["torch.export.export", "torch.export.ExportedProgram.module(check_guards=absent)"]
# in_file = 'def forward\(self, .*(\b(prompt|text)s?\b|: str\b)'
# when = "an example input is a string that holds a single quote"
# ///
"""A program that was exported with a string such as "the user's text" cannot be run.

module() generates Python source that checks the inputs, and puts the string between quotes without
escaping it.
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


class Prompted(torch.nn.Module):
    def forward(self, x, prompt):
        return x * len(prompt)


inputs = (torch.ones(2), "the user's text")
program = torch.export.export(Prompted(), inputs)
module = program.module(check_guards=False) if "--no-guards" in sys.argv else program.module()
torch.testing.assert_close(module(*inputs), Prompted()(*inputs))
