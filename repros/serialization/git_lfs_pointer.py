# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.load is given a Git LFS pointer in place of the checkpoint"
# source = "https://github.com/mit-han-lab/smoothquant/issues/13"
# reach = "many"
# kind = "environment"
# ranks = 1
# tags = ["common", "checkpoint"]
# reported_as = [
#   "Error while deserializing header: (HeaderTooLarge|header too large)",
#   "cloned a repository without having git-lfs installed",
# ]
#
# [[tool.repro.symptom]]
# raises = "UnpicklingError"
# match = "invalid load key, 'v'|Unsupported operand 118"
#
# [[tool.repro.symptom]]
# raises = "UnpicklingError"
# match = "with a checkpoint that is not in the zipfile format"
#
# [[tool.repro.remedy]]
# summary = "Fetch the real file, with git lfs install and git lfs pull"
# args = ["--pull"]
#
# [[tool.repro.trigger]]
# uses = "torch.load()"
# when = "the file comes from a repository that was cloned without Git LFS"
#
# [tool.repro.in_reports]
# needs = 'invalid load key|operand 118|\blfs\b|git clone|header ?too ?large'
# ///
"""Loading downloaded weights fails with "invalid load key, 'v'" or "Unsupported operand 118".

A clone made without Git LFS has three lines of text in place of each large file. They begin with
"version", and 118 is the code of its first letter. The newest releases take the file for an old
format instead. The advice to pass weights_only=False does not help. The file's size, about 130
bytes, gives it away.

The script writes the pointer and the object itself, and its remedy copies one over the other as
git lfs pull does.
"""

import hashlib
import sys
import tempfile
from pathlib import Path

import torch

with tempfile.TemporaryDirectory() as folder:
    stored, checkout = Path(folder, "object.bin"), Path(folder, "pytorch_model.bin")
    torch.save({"weight": torch.ones(2)}, stored)
    content = stored.read_bytes()
    checkout.write_text(
        "version https://git-lfs.github.com/spec/v1\n"
        f"oid sha256:{hashlib.sha256(content).hexdigest()}\n"
        f"size {len(content)}\n"
    )
    if "--pull" in sys.argv:
        checkout.write_bytes(content)

    assert torch.load(checkout)["weight"].tolist() == [1, 1], "the weights are wrong"
