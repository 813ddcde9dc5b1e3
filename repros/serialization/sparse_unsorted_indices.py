# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "torch.load refuses a CSR tensor whose column indices are not sorted"
# source = "https://github.com/pytorch/pytorch/pull/184750"
# reach = "few"
# kind = "change"
# ranks = 1
# tags = ["checkpoint"]
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = 'are sorted and distinct along the last dimension values'
# at = 'serialization'
#
# [[tool.repro.remedy]]
# summary = "Sort the indices before saving, by way of a coalesced COO tensor"
# args = ["--sort"]
#
# [[tool.repro.trigger]]
# uses = ["torch.{sparse_csr_tensor,sparse_csc_tensor}()", "torch.load()"]
# when = "a saved sparse tensor has unsorted or repeated indices in a row or column, as SciPy's may"
# ///
"""A sparse matrix that was built, used and saved without complaint cannot be loaded.

The constructor does not check the order of indices. torch.load did, then stopped for a few
releases, and now does again whenever weights_only is on.
"""

import sys

import torch

rows, columns, values = torch.tensor([0, 2]), torch.tensor([1, 0]), torch.tensor([5.0, 7.0])
matrix = torch.sparse_csr_tensor(rows, columns, values, (1, 2))
if "--sort" in sys.argv:
    entries = matrix.to_sparse_coo()
    entries = torch.sparse_coo_tensor(entries._indices(), entries._values(), matrix.shape)
    matrix = entries.coalesce().to_sparse_csr()

torch.save(matrix, "matrix.pt")
assert torch.load("matrix.pt").to_dense().tolist() == [[7, 5]]
