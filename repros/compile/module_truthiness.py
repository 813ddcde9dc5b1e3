# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "Testing a compiled module for truth raises TypeError"
# source = "https://github.com/pytorch/pytorch/issues/196253"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = 'does not support len\(\)'
#
# [[tool.repro.remedy]]
# summary = "Write `is not None` instead of testing the module for truth"
# args = ["--is-not-none"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile(model@0=not function)"
# in_file = '\b(if|or|and|not) [\w.]*(model|module|net|ema)( *:| +(or|and|else)\b)|(model|module|net|ema) +(or|and)\b'
# when = "the compiled module is tested for truth, as in `if model:` or `ema or model`, and has no __len__"
#
# [tool.repro.in_reports]
# needs = 'eval_frame\.py'
# ///
"""`if model:` raises "Linear does not support len()" once the model is compiled.

The wrapper that torch.compile returns gained a __len__, which raises unless the inner module has
one. Python falls back on __len__ to decide truth, until a later release gave the wrapper a __bool__
too.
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

teacher = torch.compile(torch.nn.Linear(2, 3), backend="eager")

targets = None
if (teacher is not None) if "--is-not-none" in sys.argv else teacher:
    targets = teacher(torch.ones(2))
assert targets.shape == (3,), "the teacher did not run"
