# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "An embedding fails on a token that was added after it was built"
# source = "https://github.com/huggingface/transformers/issues/12763"
# reach = "many"
# kind = "pitfall"
# ranks = 1
# tags = ["common", "embedding"]
# reported_as = ['srcIndex < srcSelectDimSize']
#
# [[tool.repro.symptom]]
# raises = "IndexError"
# match = 'index out of range in self'
#
# [[tool.repro.remedy]]
# summary = "Grow the embedding to the largest token or position, as resize_token_embeddings does"
# args = ["--resize"]
#
# [[tool.repro.trigger]]
# uses = "torch.nn.Embedding"
# when = "a token or a position is not below the number of rows, as after tokens are added"
#
# [tool.repro.in_reports]
# unless = 't < n_classes'
# perhaps = 'device-side assert triggered'
# ///
"""A lookup fails with "index out of range in self", or on a GPU with a device-side assert.

A tokenizer gives a new token the next free number, and the model's table has no row for it. A
sequence that is longer than a table of positions fails in the same way.
"""

import sys

import torch

vocabulary = {"the": 0, "cat": 1}
embedding = torch.nn.Embedding(len(vocabulary), 4)
pretrained = embedding.weight.detach().clone()
vocabulary["<pad>"] = len(vocabulary)

if "--resize" in sys.argv:
    embedding = torch.nn.Embedding(len(vocabulary), 4)
    with torch.no_grad():
        embedding.weight[: len(pretrained)] = pretrained

vectors = embedding(torch.tensor([vocabulary["cat"], vocabulary["<pad>"]]))
assert torch.equal(vectors[0], pretrained[1]), "a pretrained row was lost"
