"""The mode that sees each torch call, and keeps the distinct ones. It changes no result."""

from __future__ import annotations

import functools
import sys
from typing import Any, Mapping

import torch

from .. import exceptions
from ..imports import when_imported
from . import optimizers
from .lines import Lines
from .names import public_names
from .recording import TIMES_KEPT, TORCH, Recording, is_plumbing
from .source import code_of

_SHAPES_OF_ONE_CALL = 16  # Further shapes and numbers count as one.
# These only hand a call on. Any other file of torch's makes calls of its own, which a later
# release need not make, except that a module calls its function.
_HANDS_ON = ("overrides.py", "_tensor.py", "functional.py", "nn/functional.py", "_jit_internal.py")
_TEAMS, _HANDED_ON, _MODULE, _INTERNAL = range(4)
_Tensor = torch.Tensor


class Recorder(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, settings: Mapping[str, Any]) -> None:
        super().__init__()
        self.recording = Recording(settings)
        self.lines = Lines(self.recording)
        self._names = public_names()
        self._kinds: dict[str, int] = {}  # Of files.
        self._seen: dict[object, dict[object, int]] = {}  # How often, by call and then by shapes.

    def start(self) -> None:
        """Record in this thread from now on."""
        optimizers.follow(self.recording)
        self._keep_fast_paths()
        when_imported("torch._dynamo.eval_frame", self._leave_uncompiled)
        self.__enter__()
        self.lines.start()

    def begin_test(self, name: str) -> None:
        self.recording.test = name
        self.lines.begin_test()
        if self.recording.settings["by_test"]:
            self._seen.clear()

    def __torch_function__(
        self, func: Any, classes: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if name := self._names.get(id(func)):
            try:  # noqa: SIM105, as `suppress` would slow every call
                self._note(name, func, args, kwargs)
            except Exception:  # A library's object may raise on any look.
                pass
        return func(*args, **kwargs)

    def _note(self, name: str, func: Any, args: Any, kwargs: Mapping[str, Any]) -> None:
        frame: Any = sys._getframe(2)
        while (kind := self._kind_of(frame.f_code.co_filename)) == _HANDED_ON:
            frame = frame.f_back
        if kind == _INTERNAL or (kind == _MODULE and name.startswith("torch.Tensor.")):
            return
        while kind == _MODULE and frame.f_back and is_plumbing(frame.f_code.co_filename):
            frame = frame.f_back
        kinds, shapes = [torch.is_grad_enabled(), torch._C._is_any_autocast_enabled()], []
        is_index = name.endswith("etitem__")  # A dataset takes each of its rows in turn.
        for value in (*args, *kwargs.values()) if kwargs else args:
            if isinstance(value, _Tensor):
                kinds += (value.dtype, value.requires_grad, value.ndim)
                shapes.append(None if value.is_nested else value.shape)
            elif type(value) in (int, float):
                shapes.append(None if is_index else value)
            elif value is None or type(value) in (bool, str, torch.dtype):
                kinds.append(value)
            elif type(value) is tuple and value and type(value[0]) is int and not is_index:
                shapes.append(value[0])
        call = (name, frame.f_code.co_filename, frame.f_lasti, frame.f_lineno, *kwargs, *kinds)
        times = self._seen.setdefault(call, {})
        shape = tuple(shapes)
        key = shape if shape in times or len(times) < _SHAPES_OF_ONE_CALL else None
        times[key] = time = times.get(key, 0) + 1
        if time in TIMES_KEPT:
            if _is_traced():
                times[key] -= 1
            else:
                write = functools.partial(code_of, name, func, args, kwargs)
                self.recording.keep(name, (call[2:], key), time, write)

    def _kind_of(self, file: str) -> int:
        if (kind := self._kinds.get(file)) is None:
            below = file[len(TORCH) :] if file.startswith(TORCH) else ""
            if below in _HANDS_ON or below == "utils/_device.py":
                kind = _HANDED_ON
            elif below.startswith("nn/modules/") and below != "nn/modules/module.py":
                kind = _MODULE
            else:
                kind = _INTERNAL if below or exceptions.is_ours(file) else _TEAMS
            self._kinds[file] = kind
        return kind

    def _keep_fast_paths(self) -> None:
        """Hide this mode from the Transformer modules, which take other kernels under any mode."""
        original = torch.overrides.has_torch_function

        def has_torch_function(values: Any) -> Any:
            if torch.overrides._get_current_function_mode() is not self:
                return original(values)
            with torch.overrides._pop_mode_temporarily():
                return original(values)

        torch.overrides.has_torch_function = has_torch_function

    def _leave_uncompiled(self, eval_frame: Any) -> None:
        """Have compiled code run as written, so that its calls show. The controller is told."""
        original = eval_frame.OptimizeContext.__call__

        def uncompiled(context: Any, function: Any) -> Any:
            if isinstance(function, (torch.nn.Module, type)):  # torch comes back with its call.
                return original(context, function)

            @functools.wraps(function)
            def call(*args: Any, **kwargs: Any) -> Any:
                self.recording.note_compiled()
                return function(*args, **kwargs)

            return call

        eval_frame.OptimizeContext.__call__ = uncompiled


def _is_traced() -> bool:
    """Tell whether our reading of a tensor would be seen by a tracer, or spoil a CUDA graph."""
    return bool(
        torch._C._len_torch_dispatch_stack()
        or torch._C._get_tracing_state()
        or torch._C._functorch.peek_interpreter_stack()
        or (torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())
    )
