# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch._utils._accumulate, which copies of random_split import, is gone"
# source = "https://github.com/JaidedAI/EasyOCR/issues/1243"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["import"]
#
# [[tool.repro.symptom]]
# raises = "ImportError"
# match = "cannot import name '_accumulate'"
#
# [[tool.repro.remedy]]
# summary = "Use itertools.accumulate"
# args = ["--itertools"]
#
# [[tool.repro.trigger]]
# uses = "torch._utils._accumulate"
# ///
"""A project with its own variant of random_split fails at import.

random_split found its offsets with this private helper, and copies of it kept the import. torch now
uses the standard library's function and has dropped the helper.
"""

import sys

from torch.utils.data import Subset

if "--itertools" in sys.argv:
    from itertools import accumulate
else:
    from torch._utils import _accumulate as accumulate

lengths = [3, 1]
parts = [Subset("abcd", range(end - n, end)) for end, n in zip(accumulate(lengths), lengths)]
assert ["".join(part) for part in parts] == ["abc", "d"]
