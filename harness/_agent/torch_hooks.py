"""What a rank does around torch, without importing it before the script does."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from typing import Any, Callable, Iterator

from . import flight_recorder, store
from .imports import when_imported

_FOR_CHILDREN = os.path.join(os.path.dirname(__file__), "children")


def install(port: int, report: Callable[..., None], before_destroy: Callable[[], None]) -> None:
    @contextlib.contextmanager
    def outside_the_timeout() -> Iterator[None]:
        report("importing")
        try:
            yield
        finally:
            report("started")

    def announcing(destroy: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(destroy)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            before_destroy()
            return destroy(*args, **kwargs)

        return wrapper

    def hook_into(torch: Any) -> None:
        report("torch", version=str(getattr(torch, "__version__", "")))
        distributed: Any = sys.modules.get("torch.distributed")
        if hasattr(distributed, "destroy_process_group"):
            store.keep_on_loopback(distributed)
            store.serve_early(port)
            distributed.destroy_process_group = announcing(distributed.destroy_process_group)
            if flight_recorder.turn_on():
                report("recording")

    when_imported("torch", hook_into, within=outside_the_timeout)
    path = (_FOR_CHILDREN, os.environ.get("PYTHONPATH"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, path))
