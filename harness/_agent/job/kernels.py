"""Python functions that take the place of torch's kernels."""

from __future__ import annotations

from typing import Any, Callable

import torch

from ..imports import when_imported


class Kernels:
    """Keep the object alive: a library that is freed takes its kernels away."""

    def __init__(self) -> None:
        self._library = torch.library.Library("aten", "IMPL")
        self._call: Callable[..., Any] = lambda kernel, args, kwargs: kernel(*args, **kwargs)
        when_imported("torch._dynamo", self._hide_from_dynamo)

    def replace(self, operator: str, dispatch_key: str, kernel: Callable[..., Any]) -> None:
        self._library.impl(operator, self._entry(kernel), dispatch_key)

    def _entry(self, kernel: Any) -> Callable[..., Any]:
        return lambda *args, **kwargs: self._call(kernel, args, kwargs)

    def _hide_from_dynamo(self, dynamo: Any) -> None:
        """Keep dynamo from compiling a kernel that is called between two graphs.

        `torch._disable_dynamo` would do, but it imports dynamo into jobs that never do.
        """
        dynamo.eval_frame.skip_code(self._entry(None).__code__)
        self._call = dynamo.disable(self._call)
