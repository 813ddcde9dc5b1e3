# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A bfloat16 tensor can no longer be multiplied by a complex number"
# source = "PyTorch 2.14 release notes, backwards incompatible changes"
# reach = "few"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "not implemented for 'BComplex32'"
#
# [[tool.repro.remedy]]
# summary = "Convert the tensor to float32 first"
# args = ["--float"]
#
# [[tool.repro.trigger]]
# uses = ["torch.bfloat16", "torch.{view_as_real,view_as_complex,polar,complex,cfloat,complex64}"]
# in_file = '\b\d[\d.]*j\b|\bcomplex\('
# when = "a bfloat16 tensor is combined with a Python complex number, as in exp(1j * angle)"
#
# [[tool.repro.trigger]]
# uses = ["torch.bfloat16", "torch.fft"]
# in_file = '\b\d[\d.]*j\b|\bcomplex\('
# when = "a bfloat16 tensor is combined with a Python complex number, as in exp(1j * angle)"
#
# [[tool.repro.trigger]]
# uses = ["torch.bfloat16", "torch.Tensor.imag"]
# in_file = '\b\d[\d.]*j\b|\bcomplex\('
# when = "a bfloat16 tensor is combined with a Python complex number, as in exp(1j * angle)"
# ///
"""Rotary phases made as exp(1j * angle) fail in a bfloat16 model.

The product used to be promoted to complex64. It is now bcomplex32, a dtype that few operators
support.
"""

import sys

import torch

angle = torch.zeros(2, dtype=torch.bfloat16)
if "--float" in sys.argv:
    angle = angle.float()
phase = torch.view_as_real(torch.exp(1j * angle))
assert phase.tolist() == [[1, 0], [1, 0]]
