# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.compile fails when a Python float crosses a DDP bucket boundary"
# source = "https://github.com/pytorch/pytorch/issues/196227"
# reach = "many"
# ranks = 1
# tags = ["ddp"]
#
# [[tool.repro.symptom]]
# raises = "BackendCompilerFailed"
# match = "'float' object has no attribute 'meta'"
#
# [[tool.repro.remedy]]
# summary = "Set torch._dynamo.config.optimize_ddp = False"
# args = ["--no-split"]
#
# [[tool.repro.trigger]]
# uses = ["torch.compile(model@0=not function)", "torch.nn.parallel.DistributedDataParallel"]
# when = "blocks are compiled one by one and differ in a float attribute, such as a drop-path rate"
# ///
"""Blocks that differ only in a float attribute, such as a drop-path rate, fail to compile.

The second block reuses the first one's code with another rate, so Dynamo recompiles it with the
rate as a symbolic float. DDPOptimizer cuts that graph between the two layers, and the float, which
both halves use, becomes an output of the first half. There it is folded back into a constant
(inferred), and FakifiedOutWrapper, which takes every output for a graph node, reads its .meta.
"""

import copy
import sys
import time

import torch
import torch._dynamo
import torch.distributed as dist
from torch import nn
from torch._dynamo.backends.registry import lookup_backend
from torch.nn.parallel import DistributedDataParallel


class Block(nn.Module):
    def __init__(self, rate):
        super().__init__()
        self.first = nn.Linear(512, 512)  # 1 MiB each, which fills DDP's first bucket
        self.second = nn.Linear(512, 512)
        self.rate = rate

    def drop_path(self, x):
        if self.rate == 0.0:
            return x
        keep = 1.0 - self.rate
        return x * torch.empty(len(x), 1).bernoulli_(keep).div_(keep)

    def forward(self, x):
        return self.drop_path(self.second(self.drop_path(self.first(x))))


compiled_operations = []


def recording_backend(graph_module, example_inputs):
    """Compile with aot_eager, and note what the graph held."""
    operations = [node.target for node in graph_module.graph.nodes]
    function = lookup_backend("aot_eager")(graph_module, example_inputs)
    compiled_operations.extend(operations)
    return function


try:
    torch.compile(torch.sin, backend="eager")
except RuntimeError as error:
    if "Python 3." not in str(error):
        raise
    print(error)  # this torch cannot compile on this Python
    sys.exit(77)

if "--no-split" in sys.argv:
    torch._dynamo.config.optimize_ddp = False

dist.init_process_group("gloo")
plain = nn.Sequential(Block(0.0), Block(0.1))
blocks = [torch.compile(block, backend=recording_backend) for block in copy.deepcopy(plain)]
compiled = DistributedDataParallel(nn.Sequential(*blocks))

outputs = []
for model in (plain, compiled):
    torch.manual_seed(0)
    outputs.append(model(torch.ones(2, 512)))

# Only the second block drops paths, once after each of its layers.
assert compiled_operations.count("div_") >= 2, "the block with the float was not compiled"
assert torch.allclose(*outputs, atol=1e-5), "the compiled blocks gave another output"

time.sleep(0.15)  # torch's teardown races with the last collective
dist.destroy_process_group()
