# /// script
# [tool.repro]
# title = "torch.jit.trace is gone"
# ranks = 1
# symptom = {raises = "AttributeError", match = "trace"}
# trigger = {uses = "torch.jit.trace"}
# ///
import torch

assert torch.jit.trace(torch.relu, torch.ones(1))(-torch.ones(1)).item() == 0
