# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "The math attention kernel computes 16-bit inputs in float32"
# source = "https://github.com/pytorch/pytorch/pull/128922"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "the scores were not rounded to bfloat16"
#
# [[tool.repro.remedy]]
# summary = "Call torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)"
# args = ["--reduced"]
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.functional.scaled_dot_product_attention()", "torch.nn.attention.SDPBackend.MATH"]
# when = "16-bit attention runs on the math kernel, and must match earlier results or fit in the same memory"
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.functional.scaled_dot_product_attention()", "torch.backends.cuda.{sdp_kernel,enable_math_sdp,enable_flash_sdp}()"]
# when = "16-bit attention runs on the math kernel, and must match earlier results or fit in the same memory"
#
# [[tool.repro.trigger]]
# uses = ["torch.nn.functional.scaled_dot_product_attention()", "torch.{bfloat16,float16,half}"]
# when = "no fused kernel takes the inputs, and results must match earlier ones or fit in the same memory"
# ///
"""bfloat16 attention no longer matches the same formula written out in bfloat16.

The math kernel now converts its inputs to float32, which is more exact and doubles the size of the
scores. The scores 256 and 257 are equal in bfloat16, so they used to get equal weights.
"""

import sys

import torch
import torch.nn.functional as F

if "--reduced" in sys.argv:
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)
query = torch.zeros(1, 1, 16, dtype=torch.bfloat16)
key = torch.zeros(1, 2, 16, dtype=torch.bfloat16)
query[0, 0, :2] = 4
key[0, :, 0] = 256
key[0, 1, 1] = 1
value = torch.tensor([[[0.0], [1.0]]], dtype=torch.bfloat16)
out = F.scaled_dot_product_attention(query, key, value)  # no fused kernel takes these shapes
by_hand = (query @ key.mT / 4).softmax(-1) @ value
assert out == by_hand, f"the scores were not rounded to bfloat16: {out} against {by_hand}"
