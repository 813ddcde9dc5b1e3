"""A rank's recent collectives, from the Flight Recorder of the torch releases that have one."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from typing import Any, Callable

_COLLECTIVES_KEPT = 256
# NCCL has a recorder of its own. Releases such as 2.6.0 have only that one.
_DUMPERS = {"gloo": "_dump_fr_trace_json", "nccl": "_dump_nccl_trace_json"}


def turn_on() -> bool:
    """Prepare Flight Recorder once torch is imported, and tell whether this release has it."""
    dumpers = _dumpers()
    if list(dumpers) == ["nccl"]:
        # Later releases read TORCH_FR_BUFFER_SIZE, and warn of this name.
        os.environ.setdefault("TORCH_NCCL_TRACE_BUFFER_SIZE", "2000")
    return bool(dumpers)


def send(sender: Callable[..., None]) -> None:
    with contextlib.suppress(Exception):  # The format is private to torch: do without it.
        if dumpers := _dumpers():
            traces = [json.loads(dump()) for dump in dumpers.values()]
            sender("collectives", collectives=[c for t in traces for c in _collectives(t)])


def backends_with_pending_work() -> list[str]:
    """List the backends that have begun a collective and not ended it."""
    pending = []
    for backend, dump in _dumpers().items():
        with contextlib.suppress(Exception):
            # Without its entries, a dump takes microseconds and makes no call to CUDA.
            groups = json.loads(dump(False))["pg_status"].values()
            if any(g["last_enqueued_collective"] != g["last_completed_collective"] for g in groups):
                pending.append(backend)
    return pending


def _dumpers() -> dict[str, Any]:
    c10d = sys.modules.get("torch._C._distributed_c10d")
    return {key: getattr(c10d, name) for key, name in _DUMPERS.items() if hasattr(c10d, name)}


def _collectives(trace: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            "group": str(entry["process_group"][0]) or "unnamed",
            "sequence": entry["collective_seq_id"],
            "operation": entry["profiling_name"].rpartition(":")[2],
            "done": entry["retired"],  # `state` is not kept up to date.
        }
        for entry in trace.get("entries", [])[-_COLLECTIVES_KEPT:]
        if not entry.get("is_p2p")
    ]
