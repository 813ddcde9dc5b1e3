# /// script
# dependencies = ["torch>=2.4"]
#
# [tool.repro]
# title = "Dynamo recurses without end on a class that keeps object.__setattr__ under another name"
# source = "https://github.com/pytorch/tensordict/pull/1738"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "InternalTorchDynamoError"
# match = "RecursionError|maximum recursion depth"
#
# [[tool.repro.remedy]]
# summary = "Call object.__setattr__ directly. For tensorclasses, upgrade tensordict beyond 0.13.0"
# args = ["--direct"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile"
# in_file = '= object\.__setattr__\s*$'
# when = "compiled code sets an attribute through that alias"
#
# [[tool.repro.trigger]]
# uses = ["tensordict.{tensorclass,TensorClass}", "torch.compile"]
# when = "compiled code constructs a tensorclass, with tensordict 0.13.0"
# ///
"""Setting an attribute in compiled code ends in RecursionError, as with tensordict's tensorclass.

The class stores object.__setattr__ as an attribute, to write past its own __setattr__. Dynamo sends
a call of that attribute back to the class's own __setattr__.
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


class Batch:
    store = object.__setattr__

    def __setattr__(self, name, value):
        if "--direct" in sys.argv:
            object.__setattr__(self, name, value.float())
        else:
            self.store(name, value.float())


def collate(x):
    batch = Batch()
    batch.features = x
    return batch.features + 1


x = torch.arange(2)
torch.testing.assert_close(torch.compile(collate, backend="eager", fullgraph=True)(x), collate(x))
