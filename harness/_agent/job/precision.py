"""Whether a job computes in 16 bits, where rounding is thousands of times what it is in float32."""

from __future__ import annotations

from typing import Any, Iterable

import torch

from .exchange import Exchange


class Precision:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._sent: set[bool] = set()
        self.has_stepped = False

    def install(self) -> None:
        """Follow autocast, which a compiled model may enter where no hook of ours runs."""
        enter = torch.autocast_increment_nesting

        def autocast_increment_nesting() -> Any:
            if torch._C._is_any_autocast_enabled():
                self.note()
            return enter()

        torch.autocast_increment_nesting = autocast_increment_nesting

    def note(self, *, in_training: bool = False) -> None:
        """Report 16 bits. An evaluation in them must not widen the limits of float32 training."""
        in_training = in_training or not self.has_stepped or torch.is_grad_enabled()
        if in_training not in self._sent:
            self._sent.add(in_training)
            self._exchange.send("16 bits", in_training=in_training)

    def look_at(self, tensors: Iterable[Any], *, in_training: bool = False) -> None:
        if True not in self._sent and any(_is_16_bit(each) for each in tensors):
            self.note(in_training=in_training)


def nodes_of(loss: Any) -> list[Any]:
    """Return every node of the graph that computed a loss."""
    nodes, seen = [loss.grad_fn] if loss.grad_fn else [], {None, loss.grad_fn}
    for node in nodes:
        for earlier, _ in node.next_functions:
            if earlier not in seen:
                seen.add(earlier)
                nodes.append(earlier)
    return nodes


def _is_16_bit(value: Any) -> bool:
    dtype = getattr(value, "dtype", None)
    return dtype is torch.bfloat16 or dtype is torch.float16
