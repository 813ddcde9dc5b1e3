"""DTensor's random numbers on a GPU, in the releases that keep their state in a tracker.

Up to 2.8 the tracker copies the device's generator, and then advances only its copy. Later releases
advance the generator itself.
"""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Iterator

import torch

from ..imports import when_imported

_MODULES = ("torch.distributed.tensor._random", "torch.distributed._tensor.random")
_STATE = "parallel-rng"


def align() -> None:
    for name in _MODULES:
        when_imported(name, _advance_the_generator_too)


@contextlib.contextmanager
def rewinding_the_tracker() -> Iterator[None]:
    """Put back the tracker's states afterwards. It replaces them, and changes none in place."""
    trackers = [getattr(sys.modules.get(name), "_rng_tracker", None) for name in _MODULES]
    held = [getattr(tracker, "rng_states", {}) for tracker in trackers]
    saved = [dict(states) for states in held]
    yield
    for states, before in zip(held, saved):
        states.update(before)


def _advance_the_generator_too(module: Any) -> None:
    """Skip in the generator what the tracker drew, so that later dropout is as on new releases."""
    tracker: Any = getattr(module, "OffsetBasedRNGTracker", None)
    if not hasattr(tracker, "rng_states") or tracker.__module__ != module.__name__:
        return
    original = tracker._distribute_region

    @contextlib.contextmanager
    def region(self: Any, *args: Any, **kwargs: Any) -> Iterator[None]:
        before = self.get_offset(_STATE)
        with original(self, *args, **kwargs):
            yield
        state = self._device_handle.get_rng_state()  # Eight bytes of seed, then the offset.
        state[8:].view(torch.int64).add_(self.get_offset(_STATE) - before)
        self._device_handle.set_rng_state(state)

    tracker._distribute_region = region
