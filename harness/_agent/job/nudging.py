"""Moving a job's weights by a last digit or so, to learn what rounding alone does to its run."""

from __future__ import annotations

from typing import Any, Iterable

import torch

from .sketch import has_elements, local_part

_BLOCK = 1 << 22
_NUDGED_TYPES = (torch.float64, torch.float32, torch.bfloat16, torch.float16)


class Nudger:
    """A negative size moves each element the other way, and a size of zero moves nothing."""

    def __init__(self, size: float) -> None:
        self.size = size
        self._results: set[tuple[int, float]] = set()

    def nudge(self, tensors: Iterable[Any], seed: int = 0) -> None:
        """Move each tensor, unless it holds what an earlier nudge left.

        So copies of a model stay equal, whether they were made before the nudge or after it.
        """
        for tensor in tensors if self.size else ():
            if _can_be_nudged(tensor) and _fingerprint(tensor) not in self._results:
                with torch.inference_mode(tensor.is_inference()), torch.no_grad():
                    if not local_part(tensor).untyped_storage().resizable():
                        tensor.data = tensor.data.clone()  # It may map a file of the team's.
                    _move(local_part(tensor).data, self.size, seed)
                self._results.add(_fingerprint(tensor))


def _can_be_nudged(tensor: Any) -> bool:
    if not has_elements(tensor):
        return False
    part = local_part(tensor)
    if type(part) is not torch.Tensor or part.dtype not in _NUDGED_TYPES:
        return False
    if part.layout != torch.strided or not part.numel() or 0 in part.stride():
        return False
    # Other processes use a shared tensor. Constants are the same on every release.
    is_shared = part.device.type == "cpu" and part.is_shared()
    return not is_shared and bool(part.amin() != part.amax())


def _fingerprint(tensor: Any) -> tuple[int, float]:
    flat = local_part(tensor).reshape(-1)
    return len(flat), float(flat[:: 1 + len(flat) // _BLOCK].double().abs().sum())


def _move(part: Any, size: float, seed: int) -> None:
    """Move the elements by up to `size` of their values, and a 16-bit one by its last digit."""
    least = 0.4 * torch.finfo(part.dtype).eps
    size = max(size, least) if size > 0 else min(size, -least)
    # Ranks that hold the same tensor get the same result, in whatever order they come to it.
    generator = torch.Generator(part.device).manual_seed(2 * part.numel() + seed)
    for block in part.view(-1).split(_BLOCK) if part.is_contiguous() else [part]:
        shift = torch.empty(block.shape, dtype=torch.float32, device=part.device)
        # A round number may sit on a bound on purpose.
        shift.uniform_(-1, 1, generator=generator).mul_(size).mul_((block * 16).frac() != 0)
        block.copy_(block + shift * block)
