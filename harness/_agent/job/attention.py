"""Attention without dropout, where a fused kernel would draw the mask.

Each GPU kernel draws other masks from one seed, and releases prefer different kernels. On the CPU
attention calls the plain dropout, whose numbers are aligned.
"""

from __future__ import annotations

import sys
from typing import Any, Callable

import torch

from .kernels import Kernels


def turn_off_dropout(kernels: Kernels, dispatch_key: str, note: Callable[[], None]) -> None:
    """Replace the operator, since tensor subclasses and TorchScript need torch's own function."""
    operator = torch.ops.aten.scaled_dot_product_attention.default
    composite = torch._C.DispatchKey.CompositeImplicitAutograd

    def attention(
        query: Any, key: Any, value: Any, mask: Any = None, p: float = 0.0, *rest: Any, **more: Any
    ) -> Any:
        if 0 < p < 1:
            p = 0.0
            note()
            _bypass_the_cache_of_graphs()
        return operator._op_dk(composite, query, key, value, mask, p, *rest, **more)

    kernels.replace("scaled_dot_product_attention", dispatch_key, attention)


def _bypass_the_cache_of_graphs() -> None:
    """Keep torch.compile from handing a graph without dropout to the team's real runs.

    AOTAutograd's cache goes by the graph that dynamo traced, which still has the dropout. Dynamo
    calls the operator before that cache is asked.
    """
    config: Any = sys.modules.get("torch._functorch.config")
    if getattr(config, "enable_autograd_cache", False):
        config.enable_autograd_cache = False
    if hasattr(config, "enable_remote_autograd_cache"):
        config.enable_remote_autograd_cache = False
