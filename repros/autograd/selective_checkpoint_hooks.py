# /// script
# dependencies = ["torch>=2.5"]
#
# [tool.repro]
# title = "Selective checkpointing refuses to run under saved-tensor hooks until told whether to use them"
# source = "https://github.com/pytorch/pytorch/issues/191236"
# reach = "some"
# kind = "change"
# ranks = 1
#
# [[tool.repro.symptom]]
# raises = "RuntimeError"
# match = "respect_saved_tensors_hooks"
#
# [[tool.repro.remedy]]
# summary = "Give checkpoint respect_saved_tensors_hooks=False"
# args = ["--choose"]
#
# [[tool.repro.trigger]]
# uses = "torch.utils.checkpoint.create_selective_checkpoint_contexts()"
# when = "the model runs under saved_tensors_hooks or save_on_cpu, as when activations are offloaded"
# ///
"""A model that both offloads activations and checkpoints selectively stops in its forward pass."""

import sys
from functools import partial

import torch
from torch.autograd.graph import saved_tensors_hooks
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts

options = {
    "context_fn": partial(create_selective_checkpoint_contexts, [torch.ops.aten.exp.default])
}
if "--choose" in sys.argv:
    options["respect_saved_tensors_hooks"] = False

x = torch.zeros(3, requires_grad=True)
with saved_tensors_hooks(torch.clone, lambda saved: saved):
    y = checkpoint(lambda x: x.exp().square(), x, use_reentrant=False, **options)
y.sum().backward()
assert x.grad.tolist() == [2, 2, 2]
