# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "Sampler's constructor no longer takes data_source"
# source = "https://github.com/pytorch/pytorch/pull/163134"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["dataloader"]
#
# [[tool.repro.symptom]]
# raises = "TypeError"
# match = 'object.__init__\(\) takes exactly one argument'
#
# [[tool.repro.remedy]]
# summary = "Call super().__init__() with no argument, or not at all"
# args = ["--no-argument"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.data.Sampler(data_source@0=...)"
#
# [tool.repro.in_reports]
# needs = 'sampler'
# ///
"""A custom sampler that calls super().__init__(dataset) raises TypeError.

The argument was once required, though never used. Sampler now has no constructor of its own, so the
call reaches that of object.
"""

import sys

from torch.utils.data import DataLoader, Sampler


class Backwards(Sampler):
    def __init__(self, dataset):
        if "--no-argument" in sys.argv:
            super().__init__()
        else:
            super().__init__(dataset)
        self.length = len(dataset)

    def __iter__(self):
        return reversed(range(self.length))


dataset = [1, 2, 3]
(batch,) = DataLoader(dataset, batch_size=3, sampler=Backwards(dataset))
assert batch.tolist() == [3, 2, 1]
