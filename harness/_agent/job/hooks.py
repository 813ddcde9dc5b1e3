"""Ways to run our code inside the job's calls without changing what those calls do."""

from __future__ import annotations

import contextlib
import functools
import time
import traceback
from typing import Any, Callable, Iterator

import torch

from .exchange import Exchange


class OwnWork:
    """Keeps our work out of the job's time. A fault in it must not end the job."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self.seconds = 0.0

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        began = time.perf_counter()
        with torch.no_grad():
            try:
                yield
            except Exception:
                self._exchange.send("fault", trace=traceback.format_exc())
        self.seconds += time.perf_counter() - began


def follow(owner: Any, name: str, then: Callable[..., None]) -> None:
    """Have each call of a function go on to `then`, with its result and its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        if not is_being_compiled():
            then(result, *args, **kwargs)
        return result

    setattr(owner, name, wrapper)


def uncompiled(function: Any) -> Any:
    """Keep torch.compile out of a function. Before 2.1 that cannot be done without importing it."""
    plain = functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))
    return getattr(torch, "_disable_dynamo", lambda each: each)(plain)  # It refuses a method.


def is_being_compiled() -> bool:
    is_public = hasattr(getattr(torch, "compiler", None), "is_compiling")  # From 2.3.
    return bool((torch.compiler if is_public else torch._utils).is_compiling())


def is_being_captured() -> bool:
    """Tell whether a CUDA graph is being recorded, so that no value may be read."""
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())
