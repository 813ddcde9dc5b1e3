# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "modules() fails on a module whose named_modules does not take remove_duplicate"
# source = "https://github.com/pytorch/pytorch/pull/174383"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = 'named_modules\(\) got an unexpected keyword argument .remove_duplicate.'
#
# [[tool.repro.remedy]]
# summary = "Accept further arguments in named_modules, and pass them on"
# args = ["--pass-on"]
#
# [[tool.repro.trigger]]
# subclasses = "torch.nn.Module"
# overrides = ["named_modules"]
# inherits = ["modules"]
# when = "named_modules does not take remove_duplicate, and modules() is called"
# ///
"""A wrapper that hides its own level from named_modules cannot list its modules.

modules() gained remove_duplicate, and always hands it to named_modules.
"""

import sys

from torch import nn


class Wrapper(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    if "--pass-on" in sys.argv:

        def named_modules(self, *args, **kwargs):
            return self.inner.named_modules(*args, **kwargs)

    else:

        def named_modules(self, memo=None, prefix=""):
            return self.inner.named_modules(memo, prefix)


layer = nn.ReLU()
assert list(Wrapper(layer).modules()) == [layer]
