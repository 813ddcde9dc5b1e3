# /// script
# [tool.repro]
# title = "A saved tensor loads again"
# ranks = 1
# handoff = {write = ["write"], read = ["read"]}
# ///
import sys

import torch

if "read" not in sys.argv:
    torch.save(torch.arange(3), "tensor.pt")
if "write" not in sys.argv:
    assert torch.load("tensor.pt").tolist() == [0, 1, 2]
