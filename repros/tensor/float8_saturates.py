# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "A cast to float8_e4m3fn saturates where it gave NaN"
# source = "https://github.com/pytorch/pytorch/pull/178817"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the overflow went unnoticed"
#
# [[tool.repro.remedy]]
# summary = "Compare with torch.finfo(dtype).max before the cast"
# args = ["--compare"]
#
# [[tool.repro.trigger]]
# uses = "torch.float8_e4m3fn"
# in_file = 'isnan|isfinite|nan_to_num'
# when = "NaN after the cast is how an overflow or an infinity is noticed"
# ///
"""Values beyond the range of float8_e4m3fn, and infinities, now become 448.

They used to become NaN, which a loss scaler or a check for finite values would catch.
"""

import sys

import torch

grad = torch.tensor([1.0, 1e4, float("inf")])
if "--compare" in sys.argv:
    overflow = grad.abs() > torch.finfo(torch.float8_e4m3fn).max
else:
    overflow = grad.to(torch.float8_e4m3fn).float().isnan()
assert overflow.tolist() == [False, True, True], f"the overflow went unnoticed: {overflow}"
