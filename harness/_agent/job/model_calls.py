"""The job's calls of its models. A call that one model makes of another, or of a layer, is none."""

from __future__ import annotations

import functools
import os
import sys
import threading
from typing import Any, Callable

import torch

from .hooks import is_being_captured, is_being_compiled

_TORCH = os.path.dirname(torch.__file__) + os.sep
# How often these call a model, and with what, is up to the release.
_TRACERS = tuple(
    _TORCH + each + os.sep for each in ("jit", "fx", "onnx", "export", "_export", "ao", "_inductor")
)
_MODULE_CALL = torch.nn.Module._call_impl.__code__


class ModelCalls:
    """Calls `before` with each model and its inputs, and `after` with it and what it returns.

    A compiled function counts as a model. `on_layer` gets any module or compiled function, its
    inputs, what it returns, and whether it is compiled.
    """

    def __init__(
        self,
        before: Callable[[Any, Any], None],
        after: Callable[[Any, Any], None],
        on_layer: Callable[[Any, Any, Any, bool], None],
    ) -> None:
        self._before, self._after, self._on_layer = before, after, on_layer
        self._hooks: list[Any] = []
        self._has_compiled_module = False
        self._compiled_call = threading.local()

    def install(self) -> None:
        original = torch.compile

        @functools.wraps(original)
        def compile(*args: Any, **kwargs: Any) -> Any:
            compiled = original(*args, **kwargs)
            model = args[0] if args else kwargs.get("model")
            caller = sys._getframe(1).f_code
            is_torchs_own = caller.co_filename.startswith(_TORCH) and caller.co_name not in (
                "compile",  # Module.compile.
                "fn",  # The decorator with options.
            )
            if model is None or is_torchs_own or isinstance(model, type):
                return compiled
            return self._followed(compiled, getattr(model, "__self__", model))

        torch.compile = compile
        self._hook()

    def _hook(self) -> None:
        if not self._hooks and not self._has_compiled_module:
            hooks = torch.nn.modules.module
            self._hooks = [
                hooks.register_module_forward_pre_hook(self._module_called),
                hooks.register_module_forward_hook(self._module_returned),
            ]

    def _unhook(self) -> None:
        """Remove the hooks on all modules, which would change what is compiled."""
        while self._hooks:
            self._hooks.pop().remove()

    def _module_called(self, module: Any, inputs: Any) -> None:
        if not is_being_compiled() and self._is_model_call(module):
            self._before(module, inputs)

    def _module_returned(self, module: Any, inputs: Any, output: Any) -> None:
        if not is_being_compiled():
            self._on_layer(module, inputs, output, False)
            if self._is_model_call(module):
                self._after(module, output)

    def _is_model_call(self, module: Any) -> bool:
        if not is_jobs_own_call(depth=1):
            return False
        # One with no state is a loss or a transform. A frozen script module hides its state.
        modules = torch.nn.Module.named_modules(module)
        has_state = any(len(each._parameters) or len(each._buffers) for _, each in modules)
        return has_state or isinstance(module, torch.jit.ScriptModule)

    def _followed(self, compiled: Any, model: Any) -> Any:
        is_module = isinstance(compiled, torch.nn.Module)
        function = compiled.forward if is_module else compiled

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if is_being_compiled() or getattr(self._compiled_call, "is_on", False):
                return function(*args, **kwargs)
            # With no hooks, the layers of a model that is not itself compiled stand for it.
            is_own = is_jobs_own_call(depth=0 if self._hooks else sys.maxsize)
            if is_own:
                self._before(model, args)
            self._unhook()
            self._compiled_call.is_on = True
            try:
                output = function(*args, **kwargs)
            finally:
                self._compiled_call.is_on = False
                self._hook()
            self._on_layer(model, args, output, True)
            if is_own:
                self._after(model, output)
            return output

        if not is_module:
            return call
        self._has_compiled_module = True  # Its call warns of any hook on all modules.
        self._unhook()
        compiled.forward = call
        return compiled


def is_jobs_own_call(depth: int = sys.maxsize) -> bool:
    """Tell whether at most `depth` modules are being called, and with real tensors."""
    frame: Any = sys._getframe(1)
    while frame:
        depth -= frame.f_code is _MODULE_CALL
        if depth < 0 or frame.f_code.co_filename.startswith(_TRACERS):
            return False
        frame = frame.f_back
    return not (
        torch._C._current_graph_task_id() >= 0  # Checkpointing repeats calls in backward.
        or torch._C._len_torch_dispatch_stack()
        or torch._C._functorch.peek_interpreter_stack()  # In vmap or grad.
        or torch.utils.data.get_worker_info()
        or is_being_captured()
    )
