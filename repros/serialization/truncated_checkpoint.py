# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.load cannot read a checkpoint whose save was cut short"
# source = "https://github.com/rwth-i6/returnn/issues/1444"
# reach = "many"
# kind = "environment"
# ranks = 1
# tags = ["common", "checkpoint", "resume"]
# reported_as = [
#   'PytorchStreamWriter failed writing file',
#   'unexpected pos \d+ vs \d+',
#   'unexpected EOF.{0,60}The file might be corrupted',
#   'pickle data was truncated',
#   'storage has wrong (byte )?size: expected',
# ]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "PytorchStreamReader failed reading zip archive: failed finding central directory"
#
# [[tool.repro.remedy]]
# summary = "Save under another name and os.replace it, so that the last whole checkpoint survives"
# args = ["--atomic"]
#
# [[tool.repro.trigger]]
# uses = ["torch.save()", "torch.load()"]
# when = "a save goes straight to its final name, and can be cut short by a full disk or a killed job"
#
# [tool.repro.in_reports]
# perhaps = 'PytorchStreamReader failed (?:reading|locating) |EOFError: Ran out of input'
# ///
"""Resuming fails with "failed finding central directory".

A checkpoint is a zip archive, whose index is written last. torch.save empties the file first, so a
save that is cut short destroys the previous checkpoint and leaves nothing readable. An interrupted
copy or download gives the same error. Here a limit on the size of files stops the second save, as
a full disk or a quota would.
"""

import os
import resource
import sys
import tempfile
from contextlib import suppress

import torch


def save(step, path):
    target = f"{path}.partial" if "--atomic" in sys.argv else path
    torch.save({"step": step, "weight": torch.ones(2**18)}, target)
    if target != path:
        os.replace(target, path)


with tempfile.TemporaryDirectory() as folder:
    path = os.path.join(folder, "last.pt")
    save(1, path)

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, limits[1]))
    with suppress(RuntimeError):  # The first job ends here.
        save(2, path)
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert torch.load(path, weights_only=True)["step"] == 1, "the second save was not cut short"
