# /// script
# dependencies = ["torch>=2.3", "numpy"]
#
# [tool.repro]
# title = "dcp.load no longer fills part of a tensor that is larger than the saved one"
# source = "https://github.com/pytorch/pytorch/pull/141571"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["resume"]
#
# [[tool.repro.symptom]]
# raises = "CheckpointException"
# match = 'Size mismatch between saved'
#
# [[tool.repro.remedy]]
# summary = "Load into a slice that has the saved size"
# args = ["--slice"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.checkpoint.{load,load_state_dict}()"
# when = "a tensor has another size than the saved one, such as an embedding with added tokens"
# ///
"""A checkpoint no longer loads into a model whose vocabulary has grown.

The planner copied whatever part the two tensors had in common, and left the rest alone. It now
compares their sizes first.
"""

import sys

import torch
import torch.distributed.checkpoint as dcp

dcp.save({"embedding": torch.ones(3, 2)}, checkpoint_id="checkpoint")

embedding = torch.zeros(4, 2)
target = embedding[:3] if "--slice" in sys.argv else embedding
dcp.load({"embedding": target}, checkpoint_id="checkpoint")
assert embedding[:, 0].tolist() == [1, 1, 1, 0]
