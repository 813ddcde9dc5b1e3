# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "The type variable T_co can no longer be imported from torch.utils.data"
# source = "https://github.com/huggingface/lighteval/pull/484"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["import"]
#
# [[tool.repro.symptom]]
# raises = "ImportError"
# match = "cannot import name 'T_co'"
#
# [[tool.repro.remedy]]
# summary = "Define a TypeVar of your own"
# args = ["--own"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.data.{dataset,dataloader,sampler,distributed}.T_co"
# ///
"""A dataset that annotates __getitem__ with torch's T_co fails at import.

Editors add this import when they generate the override. The variable became _T_co in the modules of
datasets, samplers and the loader.
"""

import sys
from typing import TypeVar

from torch.utils.data import Dataset

if "--own" in sys.argv:
    T_co = TypeVar("T_co", covariant=True)
else:
    from torch.utils.data.dataset import T_co


class Squares(Dataset):
    def __getitem__(self, index) -> T_co:
        return index**2


assert Squares()[3] == 9
