# /// script
# dependencies = ["torch>=2.1"]
#
# [tool.repro]
# title = "A function with more than eight variants silently stops being compiled"
# source = "https://github.com/pytorch/pytorch/pull/108526"
# reach = "many"
# kind = "change"
# ranks = 1
# tags = ["silent"]
#
# [[tool.repro.symptom]]
# raises = "AssertionError"
# match = "only 8 of the 9 lengths were compiled"
#
# [[tool.repro.remedy]]
# summary = "Raise torch._dynamo.config.cache_size_limit"
# args = ["--raise-limit"]
#
# [[tool.repro.trigger]]
# uses = "torch.compile(dynamic=False)"
# when = "one compiled function meets more than eight shapes, and the recompile limit is left at its default"
# ///
"""With static shapes, the ninth sequence length runs uncompiled.

Dynamo's default limit on the graphs for one function fell from 64 to 8. Past it, Dynamo logs one
warning and runs new variants eagerly, so a job with length buckets just gets slower.
"""

import sys

import torch
import torch._dynamo

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

if "--raise-limit" in sys.argv:
    torch._dynamo.config.cache_size_limit = 64

graphs = []


def counting_backend(graph_module, example_inputs):
    graphs.append(graph_module)
    return graph_module.forward


double = torch.compile(lambda x: 2 * x, backend=counting_backend, dynamic=False)
for length in range(1, 10):
    double(torch.ones(length))
assert len(graphs) == 9, f"only {len(graphs)} of the 9 lengths were compiled"
