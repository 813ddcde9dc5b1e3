"""Seeds for a job that sets none, so that its runs repeat. A seed that it sets itself wins."""

from __future__ import annotations

import functools
import os
import random
import sys
from typing import Any

from ..imports import when_imported


def rank_before_any_group() -> int:
    """Return this process's rank as its launcher gave it, or its place among spawned children."""
    for name in ("RANK", "LOCAL_RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK"):
        if os.environ.get(name, "").isdigit():
            return int(os.environ[name])
    module: Any = sys.modules.get("multiprocessing.process")
    place = module.current_process()._identity if module else ()
    return int(place[-1]) - 1 if place else 0


def current_rank() -> int:
    distributed = sys.modules["torch"].distributed
    if distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    return rank_before_any_group()


def seed_python() -> None:
    random.seed(_seed())
    when_imported("numpy.random", _seed_numpy)


def seed_torch(torch: Any) -> None:
    torch.manual_seed(_seed())
    fresh = random.Random(_seed())

    @functools.wraps(torch.seed)
    def seed() -> int:
        return int(torch.manual_seed(fresh.getrandbits(63)).initial_seed())

    torch.seed = torch.random.seed = seed


def _seed_numpy(module: Any) -> None:
    module.seed(_seed())
    # Where `default_rng()` takes its entropy from.
    module.bit_generator.randbits = random.Random(_seed()).getrandbits


def _seed() -> int:
    # Ranks that are not seeded draw different numbers, and still should.
    return 1_000 + rank_before_any_group()
