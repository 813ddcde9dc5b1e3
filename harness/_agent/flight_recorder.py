"""A rank's recent collectives, from the Flight Recorder of the torch releases that have one."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import sys
from typing import Any, Callable

_COLLECTIVES_KEPT = 256
# The first NCCL backend has a recorder of its own. Releases such as 2.6.0 have only that one.
_DUMPERS = {"gloo": "_dump_fr_trace_json", "nccl": "_dump_nccl_trace_json"}
# Where torch records through FlightRecorderHook, each backend's name has its own recorder.
_HOOKED_NCCL = ("nccl2", "nccl-lazy")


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
    """List the backends that have begun a collective and not ended it. Every NCCL is "nccl"."""
    pending = set()
    for backend, dump in _dumpers().items():
        with contextlib.suppress(Exception):
            # Without its entries, a dump takes microseconds and makes no call to CUDA.
            groups = json.loads(dump(False))["pg_status"].values()
            if all(g["last_enqueued_collective"] == g["last_completed_collective"] for g in groups):
                continue
            if backend not in _HOOKED_NCCL:
                pending.add(backend)
            elif _awaits_an_entry(dump):
                pending.add("nccl")
    return sorted(pending)


def _awaits_an_entry(dump: Callable[..., bytes]) -> bool:
    """Tell whether the hook still waits for an operation. Its entries need no call to CUDA.

    The counts alone mislead: the hook never counts an operation without a result as completed,
    and gives the same counts to the gloo half of a group.
    """
    active = json.loads(dump(includeCollectives=True, onlyActive=True)).get("entries", [])
    return not all(entry["retired"] for entry in active)


def _dumpers() -> dict[str, Any]:
    c10d: Any = sys.modules.get("torch._C._distributed_c10d")
    dumpers = {key: getattr(c10d, name) for key, name in _DUMPERS.items() if hasattr(c10d, name)}
    if "backend" in (getattr(dumpers.get("gloo"), "__doc__", None) or ""):  # Its signature.
        for name in _HOOKED_NCCL:
            dumpers[name] = functools.partial(dumpers["gloo"], backend=name)
    return dumpers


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
