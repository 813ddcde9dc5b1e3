# /// script
# [tool.repro]
# title = "torch.accelerator has no current_accelerator(check_available=...)"
# ranks = 1
# symptom = {raises = "TypeError", match = "check_available"}
# ///
import torch

torch.accelerator.current_accelerator(check_available=True)
