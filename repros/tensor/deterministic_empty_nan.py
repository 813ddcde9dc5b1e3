# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "In deterministic mode, torch.empty is filled with NaN"
# source = "https://github.com/pytorch/pytorch/pull/104995"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the buffer's unused part reached the result"
#
# [[tool.repro.remedy]]
# summary = "Allocate with torch.zeros"
# args = ["--zeros"]
#
# [[tool.repro.trigger]]
# uses = ["torch.use_deterministic_algorithms(mode@0=not False)", "torch.{empty,empty_like,empty_strided}()"]
# when = "some of the memory is read before it is written, even if only to be multiplied by zero"
#
# [[tool.repro.trigger]]
# uses = ["torch.use_deterministic_algorithms(mode@0=not False)", "torch.Tensor.{new_empty,resize_}()"]
# when = "some of the memory is read before it is written, even if only to be multiplied by zero"
# ///
"""The unwritten tail of a buffer turns a masked sum into NaN.

use_deterministic_algorithms now fills new memory with NaN, which survives a product with zero. The
buffer here is large enough to come as fresh pages from the kernel, which are zero.
"""

import sys

import torch

torch.use_deterministic_algorithms(True)
cache = torch.zeros(2**24) if "--zeros" in sys.argv else torch.empty(2**24)
cache[:2] = 1
weights = torch.tensor([0.5, 0.5, 0.0, 0.0])
total = (cache[:4] * weights).sum()
assert total == 1, f"the buffer's unused part reached the result: {total}"
