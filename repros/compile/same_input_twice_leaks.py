# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "A compiled function never frees a tensor that it is given for two arguments"
# source = "https://github.com/pytorch/pytorch/issues/149834"
# reach = "some"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "inputs are never freed"
#
# [[tool.repro.remedy]]
# summary = "Pass a view for the second argument"
# args = ["--view"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile"
# in_file = '\w\((x|h|hidden_states|embeddings?), \1\)'
# when = "a compiled function is called with one tensor for two arguments, and at other times with two tensors"
# ///
"""Memory grows with every step when the first of several blocks gets its input twice.

The block has one graph for distinct arguments and one for identical ones. Once the former exists,
each call with identical ones leaves a reference to the tensor behind, which not even the garbage
collector removes.
"""

import gc
import sys
import weakref

import torch

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

block = torch.compile(lambda x, skip: x + skip, backend="eager", fullgraph=True)
embeddings = []
for _ in range(5):
    embedding = torch.ones(2)
    embeddings.append(weakref.ref(embedding))
    if "--view" in sys.argv:
        hidden = block(embedding, embedding.view_as(embedding))
    else:
        hidden = block(embedding, embedding)
    block(hidden, embedding)
    del embedding
gc.collect()
alive = sum(reference() is not None for reference in embeddings)
assert not alive, f"{alive} of 5 inputs are never freed"
