"""Where a process computes: its rank, its kinds of device, and its backend for each."""

from __future__ import annotations

import gc
import os
import sys
from typing import Any, Iterable

import torch

from . import seeds
from .exchange import Exchange
from .hooks import follow

_MAX_SEARCHES = 10
_RESULTS = (".json", ".jsonl", ".csv", ".tsv", ".npy", ".npz")


class Devices:
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self.rank, self.world_size = seeds.rank_before_any_group(), 1
        self._backends: dict[str, str] = {}
        self._used: set[Any] = set()
        self._searches = 0

    def install(self) -> None:
        if torch.distributed.is_available():
            follow(torch.distributed.distributed_c10d, "_update_default_pg", self._joined)
        sys.addaudithook(self._hear)
        os.register_at_fork(after_in_child=self._used.clear)

    def _joined(self, _: None, group: Any) -> None:
        if group is not None:
            config = torch.distributed.get_backend_config()  # Such as "cpu:gloo,cuda:nccl".
            self._backends = dict(each.partition(":")[::2] for each in config.split(","))
            if "fake" not in config:  # A fake group's other ranks do not exist.
                self.rank, self.world_size = group.rank(), group.size()
                self._exchange.send("group", rank=self.rank, world_size=self.world_size)
            self._report()

    def note(self, tensors: Iterable[Any]) -> None:
        """Report the devices of tensors that the job computes with."""
        devices = {each.device for each in tensors if not each.is_meta}
        if not devices <= self._used:
            self._used |= devices
            self._report()

    def _report(self) -> None:
        if kinds := {each.type for each in self._used}:
            self._exchange.send("devices", backends={k: self._backends.get(k) for k in kinds})

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        is_write = event == "open" and not self._used and arguments[2] & os.O_WRONLY
        if is_write and str(arguments[0]).endswith(_RESULTS):
            self.search()

    def search(self) -> None:
        """Look for any tensor, in a process that has shown us no model and no optimizer.

        One that has none only hands work to others, so its files say nothing about this torch.
        """
        if not self._used and self._searches < _MAX_SEARCHES:
            self._searches += 1
            kinds = (torch.Tensor, torch.nn.Parameter)
            self.note(each for each in gc.get_objects() if type(each) in kinds and each.dim())

    def synchronize(self) -> None:
        for gpu in self._gpus():
            torch.cuda.synchronize(gpu)

    def peak_memory(self) -> int | None:
        return max(map(torch.cuda.max_memory_allocated, self._gpus()), default=None)

    def _gpus(self) -> list[Any]:
        # Not the current device: without set_device that is GPU 0 in every rank.
        return [each for each in self._used if each.type == "cuda"]
