# /// script
# dependencies = ["torch>=2.3"]
#
# [tool.repro]
# title = "Training on a gradient fails although allow_in_graph(torch.autograd.grad) was called"
# source = "measured: 2.10.0 against 2.11.0; no report found"
# reach = "few"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "does not currently support double backward"
#
# [[tool.repro.remedy]]
# summary = "Set torch._dynamo.config.trace_autograd_ops = True"
# args = ["--trace-autograd"]
#
# [[tool.repro.trigger]]
# uses = ["torch.compiler.allow_in_graph", "torch.autograd.grad"]
# in_file = 'allow_in_graph\(\s*(torch\.)?(autograd\.)?grad\s*\)'
# when = "compiled code calls torch.autograd.grad with create_graph=True, and the result is differentiated again"
#
# [[tool.repro.trigger]]
# uses = ["torch._dynamo.allow_in_graph", "torch.autograd.grad"]
# in_file = 'allow_in_graph\(\s*(torch\.)?(autograd\.)?grad\s*\)'
# when = "compiled code calls torch.autograd.grad with create_graph=True, and the result is differentiated again"
# ///
"""A loss on forces or a gradient penalty raises "does not currently support double backward".

allow_in_graph put the inner call of torch.autograd.grad into the graph, so that only one backward
was left. Dynamo now breaks the graph at that call all the same, unless trace_autograd_ops is set.
"""

import sys

import torch
from torch._dynamo.utils import counters

try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

torch.compiler.allow_in_graph(torch.autograd.grad)
if "--trace-autograd" in sys.argv:
    torch._dynamo.config.trace_autograd_ops = True
stiffness = torch.tensor(3.0, requires_grad=True)


def force_loss(positions):
    energy = (stiffness * positions**2).sum()
    (gradient,) = torch.autograd.grad([energy], [positions], create_graph=True)
    return gradient.square().sum()


positions = torch.ones(3, requires_grad=True)
expected = torch.autograd.grad(force_loss(positions), stiffness)
got = torch.autograd.grad(torch.compile(force_loss, backend="aot_eager")(positions), stiffness)
torch.testing.assert_close(got, expected)
assert counters["stats"]["unique_graphs"], "nothing was compiled"
