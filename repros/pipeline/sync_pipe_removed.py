# /// script
# dependencies = ["torch>=2.0"]
#
# [tool.repro]
# title = "torch.distributed.pipeline.sync.Pipe is gone"
# source = "https://github.com/pytorch/pytorch/pull/127354"
# reach = "some"
# kind = "change"
# ranks = 1
# tags = ["import"]
#
# [[tool.repro.symptom]]
# raises = "ModuleNotFoundError"
# match = "No module named 'torch.distributed.pipeline'"
#
# [[tool.repro.remedy]]
# summary = "Loop over the micro-batches, or move to torch.distributed.pipelining"
# args = ["--loop"]
#
# [[tool.repro.trigger]]
# uses = "torch.distributed.pipeline"
# ///
"""The single-process pipeline, Pipe, cannot be imported.

The package was removed in favour of torch.distributed.pipelining, which runs one process for
each stage and has another interface.
"""

import sys

import torch
from torch import nn
from torch.distributed import rpc

model = nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 1))
batch = torch.ones(4, 2)

if "--loop" in sys.argv:
    output = torch.cat([model(chunk) for chunk in batch.chunk(2)])
else:
    from torch.distributed.pipeline.sync import Pipe

    options = rpc.TensorPipeRpcBackendOptions(_transports=["uv"], _channels=["basic"])
    rpc.init_rpc("worker", rank=0, world_size=1, rpc_backend_options=options)
    output = Pipe(model, chunks=2)(batch).local_value()
    rpc.shutdown()
assert torch.allclose(output, model(batch), atol=1e-6)
