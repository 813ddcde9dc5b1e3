# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "BatchSampler with drop_last ignores a batch size that is changed during the epoch"
# source = "https://github.com/pytorch/pytorch/pull/137423"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["silent", "dataloader"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the batches did not grow"
#
# [[tool.repro.remedy]]
# summary = "Use drop_last=False, and skip a short last batch yourself"
# args = ["--keep-last"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.data.BatchSampler(drop_last@2=True)"
# when = "its batch_size is assigned during an epoch"
#
# [[tool.repro.trigger]]
# uses = ["torch.utils.data.DataLoader.batch_sampler", "torch.utils.data.DataLoader(drop_last=True)"]
# when = "batch_sampler.batch_size is assigned during an epoch"
# ///
"""A batch size ramp-up has no effect until the next epoch.

With drop_last the sampler used to read batch_size for each batch. It now reads it once, when
iteration starts. Without drop_last it still reads it each time.
"""

import sys

from torch.utils.data import BatchSampler

if "--keep-last" in sys.argv:
    sampler = BatchSampler(range(10), batch_size=2, drop_last=False)
else:
    sampler = BatchSampler(range(10), batch_size=2, drop_last=True)

sizes = []
for batch in sampler:
    sizes.append(len(batch))
    sampler.batch_size = 4
assert sizes == [2, 4, 4], f"the batches did not grow: {sizes}"
