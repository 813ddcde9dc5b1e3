# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A module's _modules, _parameters and _buffers are plain dicts, without move_to_end"
# source = "https://github.com/deepspeedai/DeepSpeed/issues/6961"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "AttributeError"
# match = "'dict' object has no attribute 'move_to_end'"
#
# [[tool.repro.symptom]]
# raises = "AttributeError"
# match = "'dict' object has no attribute"
# at = '\._(?:parameters|buffers|modules)\.\w+ ?=[^=]'
#
# [[tool.repro.remedy]]
# summary = "Build a new Sequential in the order that you want, and keep your own attributes on the module"
# args = ["--rebuild", "--on-module"]
#
# [[tool.repro.trigger]]
# uses = ["collections.OrderedDict.move_to_end()", "torch.nn.Module.{_modules,_parameters,_buffers}"]
# when = "move_to_end is called on a module's _modules, _parameters or _buffers"
#
# [[tool.repro.trigger]]
# uses = "torch.nn.Module.{_modules,_parameters,_buffers}"
# in_file = '\._(parameters|buffers|modules)\.\w+\s*=[^=]'
# when = "an attribute is set on a module's _modules, _parameters or _buffers"
# ///
"""Moving a layer to the front of a Sequential raises, and so does marking a module's table.

The three tables were OrderedDicts, and are now dicts. The tables of hooks did not change.
"""

import sys

from torch import nn

model = nn.Sequential(nn.ReLU())
if "--rebuild" in sys.argv:
    model = nn.Sequential(nn.Flatten(), *model)
else:
    model.add_module("flatten", nn.Flatten())
    model._modules.move_to_end("flatten", last=False)
assert isinstance(model[0], nn.Flatten)

if "--on-module" in sys.argv:
    model.in_forward = True
else:
    model._parameters.in_forward = True
