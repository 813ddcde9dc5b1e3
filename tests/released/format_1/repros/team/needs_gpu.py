# /// script
# [tool.repro]
# title = "A step on a GPU"
# ranks = 1
# fresh = true
# needs = {gpus = 1, programs = ["sh"], modules = ["json"], machine = "x86_64"}
# ///
import torch

torch.ones(1, device="cuda")
