# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "An epoch never ends if the sampler rewinds itself and the last batch is short"
# source = "https://github.com/pytorch/pytorch/pull/137423"
# reach = "few"
# ranks = 1
# tags = ["silent", "dataloader"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = 'the epoch went on past its last batch'
#
# [[tool.repro.remedy]]
# summary = "Return a new iterator from __iter__"
# args = ["--new-iterator"]
#
# [[tool.repro.trigger]]
# subclasses = "torch.utils.data.Sampler"
# overrides = ["__next__"]
# when = "__next__ starts over after it has raised StopIteration, and the batch size does not divide the length"
# ///
"""A DataLoader repeats its data for ever when its sampler is an iterator that resets at its end.

BatchSampler stopped at the first StopIteration. It now takes slices until one is empty, so after a
short last batch it asks the sampler again.
"""

import sys
from itertools import islice

from torch.utils.data import DataLoader, Sampler


class InOrder(Sampler):
    def __init__(self, length):
        self.length, self.position = length, 0

    def __iter__(self):
        if "--new-iterator" in sys.argv:
            return iter(range(self.length))
        return self

    def __next__(self):
        if self.position == self.length:
            self.position = 0
            raise StopIteration
        self.position += 1
        return self.position - 1


loader = DataLoader(range(5), batch_size=2, sampler=InOrder(5))
for _ in range(2):
    batches = [batch.tolist() for batch in islice(loader, 7)]
    assert batches == [[0, 1], [2, 3], [4]], f"the epoch went on past its last batch: {batches}"
