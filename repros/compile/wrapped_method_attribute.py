# /// script
# dependencies = ["torch>=2.5"]
#
# [tool.repro]
# title = "Compiled code cannot read an attribute of a compiled method, as Lightning's self.log does"
# source = "https://github.com/pytorch/pytorch/issues/190171"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "InternalTorchDynamoError"
# match = "'method' object has no attribute '__dict__'"
#
# [[tool.repro.remedy]]
# summary = "Exclude the inspecting function with torch.compiler.disable, or upgrade Lightning"
# args = ["--disable"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile"
# in_file = 'LightningModule|__wrapped__'
# when = "a compiled step calls self.log, or inspects a compiled method"
# ///
"""A compiled training step that asks for its own parameters stops Dynamo.

Dynamo looks for the instance dictionary of the bound method inside the wrapper, which has none.
Earlier releases broke the graph there instead.
"""

import inspect
import sys

import torch
from torch._dynamo.utils import counters


def parameters_of(method):
    return inspect.getfullargspec(getattr(method, "__wrapped__", method)).args


if "--disable" in sys.argv:
    parameters_of = torch.compiler.disable(parameters_of)


class Task(torch.nn.Module):
    def training_step(self, batch):
        return batch * len(parameters_of(self.training_step))


task = Task()
task.training_step = torch.compile(task.training_step, backend="eager")
assert task.training_step(torch.ones(1)).item() == 2, "the step saw other parameters"
assert counters["stats"]["unique_graphs"], "nothing was compiled"
