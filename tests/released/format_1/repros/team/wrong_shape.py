# /// script
# requires-python = ">=3.8"
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "A product of mismatched shapes"
# source = "https://example.org/report"
# kind = "pitfall"
# fidelity = "analogue"
# ranks = 2
# env = {GLOO_SOCKET_IFNAME = "lo"}
# timeout = 30
# attempts = 2
# tags = ["shapes"]
# reported_as = ['size mismatch']
# parameters = {rows = {min = 1, max = 4}, dtype = {choices = ["float32"]}}
# symptom = {raises = "RuntimeError", match = "inconsistent tensor size", at = "in product", rank = "all"}
# remedy = {summary = "Use one size", args = ["--same"]}
# ///
"""The two vectors differ in length."""

import sys

import torch
from shapes import ROWS


def product(columns):
    return torch.ones(ROWS) @ torch.ones(columns)


product(ROWS if "--same" in sys.argv else 2)
