"""What a job's models return outside its training steps: its evaluations and predictions."""

from __future__ import annotations

import os
from typing import Any

import torch

from . import seeds
from .detail import is_recorded
from .exchange import Exchange
from .sketch import add, listed, sketch, tensors_in

_MAX_MODELS = 32


class Outputs:
    """Sketches every call. The sketches of later calls are added up, and sent several at once."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._calls: dict[str, int] = {}
        self._unsent: dict[str, dict[str, Any]] = {}
        self._rank = 0
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._calls, self._unsent = {}, {}

    def note(self, name: str, output: Any) -> None:
        if name not in self._calls and len(self._calls) >= _MAX_MODELS:
            return
        self._rank = seeds.current_rank()  # By the end, its group may be gone.
        self._calls[name] = self._calls.get(name, 0) + 1
        sketches = self._unsent.setdefault(name, {})
        for path, tensor in tensors_in(output):
            sketches[path] = add(sketches.get(path), sketch(tensor, may_be_masked=True))
        if is_recorded(self._calls[name]):
            self._send(name)

    def send_the_rest(self) -> None:
        for name in list(self._unsent):
            self._send(name)

    def _send(self, name: str) -> None:
        sketches = listed(self._unsent.pop(name))
        facts = {"model": name, "call": self._calls[name], "rank": self._rank}
        self._exchange.send("output", sketches=sketches, **facts)


def name_of(model: Any) -> str:
    """Name a module by its class, and a compiled function by its own name."""
    if isinstance(model, torch.nn.Module):
        return type(model).__name__
    return str(getattr(model, "__name__", type(model).__name__))
