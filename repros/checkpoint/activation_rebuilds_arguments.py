# /// script
# dependencies = ["torch>=2.2"]
#
# [tool.repro]
# title = "Activation checkpointing rebuilds a pytree argument with None for its tensors"
# source = "https://github.com/pytorch/pytorch/pull/179215"
# reach = "few"
# ranks = 1
# tags = ["activation-checkpointing"]
#
# [[tool.repro.symptom]]
# raises = "AttributeError"
# match = "'NoneType' object has no attribute"
# at = '_infer_device_type'
#
# [[tool.repro.remedy]]
# summary = "Pass the object by keyword, which is not searched"
# args = ["--keyword"]
#
# [[tool.repro.trigger]]
# uses = ["torch.utils.checkpoint.checkpoint()", "torch.utils._pytree.{register_pytree_node,_register_pytree_node}"]
# when = "a positional argument is of a registered class whose constructor looks at its tensors"
#
# [[tool.repro.trigger]]
# uses = ["torch.utils.checkpoint.checkpoint()", "torch.nn.attention.flex_attention.{BlockMask,create_block_mask}"]
# when = "a BlockMask is a positional argument, on a release that registers it as a pytree"
# ///
"""checkpoint fails in the constructor of an argument, such as a batch or a BlockMask.

To find the devices in nested arguments, checkpoint maps a function over them. That function
returned nothing, so each container was built again around None.
"""

import sys

import torch
from torch.utils._pytree import register_pytree_node
from torch.utils.checkpoint import checkpoint


class Mask:
    def __init__(self, keep):
        self.keep = keep.bool()


def block(x, mask):
    return x.square() * mask.keep


register_pytree_node(Mask, lambda mask: ([mask.keep], None), lambda leaves, _: Mask(*leaves))

x, mask = torch.ones(2, requires_grad=True), Mask(torch.tensor([1, 0]))
if "--keyword" in sys.argv:
    y = checkpoint(block, x, mask=mask, use_reentrant=False)
else:
    y = checkpoint(block, x, mask, use_reentrant=False)
y.sum().backward()
assert x.grad.tolist() == [2, 0]
