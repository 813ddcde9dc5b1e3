"""How much of a run is recorded, so that neither many steps nor many ranks make it large."""

from __future__ import annotations

EVERY_STEP_UNTIL = 64
_STEPS_PER_DOUBLING = 16
_DETAILED_RANKS = 8
_SKETCHES_IN_DETAIL, _SKETCHES_OTHERWISE = 1000, 4


def is_recorded(step: int) -> bool:
    """Tell whether a step is one of the first, or one of 16 between two powers of two."""
    if step <= EVERY_STEP_UNTIL:
        return True
    spacing = (1 << step.bit_length() - 1) // _STEPS_PER_DOUBLING
    return step % max(spacing, 1) == 0


def is_detailed(rank: int, world_size: int) -> bool:
    """Tell whether a rank is one of a few, spread evenly so as to meet each stage of a pipeline."""
    gaps = _DETAILED_RANKS - 1
    return world_size == 1 or rank in (i * (world_size - 1) // gaps for i in range(gaps + 1))


def most_sketches(rank: int, world_size: int) -> int:
    """Return how many sketches stand for an optimizer's parameters. Neighbours may share one."""
    return _SKETCHES_IN_DETAIL if is_detailed(rank, world_size) else _SKETCHES_OTHERWISE
