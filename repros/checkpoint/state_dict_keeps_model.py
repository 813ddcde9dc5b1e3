# /// script
# dependencies = ["torch>=2.3", "numpy"]
#
# [tool.repro]
# title = "A model is never freed once get_model_state_dict has seen it"
# source = "https://github.com/pytorch/pytorch/pull/149354"
# reach = "some"
# ranks = 1
# tags = ["silent", "out-of-memory"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the deleted model's weight is still in memory"
#
# [[tool.repro.remedy]]
# summary = "Move the model to the meta device before dropping it"
# args = ["--meta"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.checkpoint.state_dict.{get_model_state_dict,set_model_state_dict,get_state_dict,set_state_dict}()"
# when = "the process later drops that model to make room for another"
# ///
"""A process that trains several models in turn keeps the weights of all of them.

The lookup of parameter names had a cache without a limit, and the model was part of its key.
"""

import gc
import sys

import torch
from torch.distributed.checkpoint.state_dict import get_model_state_dict
from torch.multiprocessing.reductions import StorageWeakRef

model = torch.nn.Sequential(torch.nn.Linear(4, 4))
weight = StorageWeakRef(model[0].weight.untyped_storage())
assert list(get_model_state_dict(model)) == ["0.weight", "0.bias"]

if "--meta" in sys.argv:
    model.to("meta")
del model
gc.collect()
assert weight.expired(), "the deleted model's weight is still in memory"
