# /// script
# [tool.repro]
# title = "The team still calls export_for_training"
# ranks = 1
# ///
import torch

assert callable(torch.export.export_for_training)
