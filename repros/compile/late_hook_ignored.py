# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "A forward hook added after the first compiled call never runs"
# source = "https://github.com/pytorch/pytorch/issues/117758"
# reach = "some"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the hook did not run"
#
# [[tool.repro.remedy]]
# summary = "Call torch.compiler.reset() after adding or removing hooks"
# args = ["--reset"]
#
# [[tool.repro.remedy]]
# summary = "Set torch._dynamo.config.skip_nnmodule_hook_guards = False"
# args = ["--guard-hooks"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.Module.{register_forward_hook,register_forward_pre_hook}", "torch.compile(model@0=not function)"]
# when = "the hook is added to a submodule of a compiled model that has already run"
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.Module.{register_forward_hook,register_forward_pre_hook}", "torch.nn.Module.compile"]
# when = "the hook is added to a submodule of a compiled model that has already run"
# ///
"""A hook registered on a layer of a compiled model that has already run is ignored.

Dynamo traces the hooks that exist when it compiles. By default it does not guard on a module's
hooks being empty (skip_nnmodule_hook_guards), so the old graph is reused. Code that turns on
activation logging, pruning or steering in the middle of a run has no effect.
"""

import sys

import torch
import torch._dynamo
from torch import nn
from torch._dynamo.utils import counters

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

if "--guard-hooks" in sys.argv:
    torch._dynamo.config.skip_nnmodule_hook_guards = False

model = nn.Sequential(nn.Linear(2, 2))
compiled = torch.compile(model, backend="eager")
x = torch.ones(2)
before = compiled(x)

model[0].register_forward_hook(lambda module, inputs, output: output + 1)
if "--reset" in sys.argv:
    torch.compiler.reset()
assert torch.allclose(compiled(x), before + 1), "the hook did not run"
assert counters["stats"]["unique_graphs"], "nothing was compiled"
