"""A job's training steps: the data, rates, losses, gradients and weights of each update."""

from __future__ import annotations

import contextlib
import functools
import math
import os
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from typing import Any, Callable, Iterator

import torch

from .. import linux
from . import seeds
from .calls import CallWatcher
from .exchange import Exchange
from .models import Models, has_16_bit_steps, is_16_bit
from .sketch import add, local_part, nudge, sketch
from .stopping import Stop

WARM_UP_STEPS = 2  # Calls are watched in these, and they are not timed.
_MAX_SKETCHES = 1000  # Of one optimizer. Beyond it, neighbouring parameters share a sketch.
_MAX_TENSORS = 16  # Of a batch.
_MAX_LOSSES = 1024  # Of an update.
# Their functions step an optimizer only to create its state.
_STATE_DICT_CODE = ("/torch/distributed/checkpoint/", "/torch/distributed/fsdp/_optim_utils")


class Steps:
    """An update is one call of an optimizer. A step ends when an optimizer is called again."""

    def __init__(
        self, exchange: Exchange, calls: CallWatcher, on_first_step: Callable[[], None]
    ) -> None:
        self._exchange = exchange
        self._calls = calls
        self._on_first_step = on_first_step
        self._stop = Stop(exchange)
        self._step = 0
        self._stepped: set[int] = set()  # The optimizers that were called in this step.
        self._optimizers: dict[int, _Optimizer] = {}  # By the id of their first parameter.
        self._models: Models | None = None
        self._update = _Update()
        self._is_16_bit = False
        self._is_compiled = False
        self._is_in_backward = False
        self._inputs_hook: Any = None
        self._nudged = 0
        self._step_began = self._own_seconds = 0.0

    @property
    def _is_recording(self) -> bool:
        return self._step <= int(self._exchange.settings["steps"])

    def install(self) -> None:
        optimizer = sys.modules["torch.optim.optimizer"]
        optimizer.register_optimizer_step_pre_hook(_uncompiled(self._before_update))
        optimizer.register_optimizer_step_post_hook(_uncompiled(self._after_update))
        _follow(optimizer.Optimizer, "add_param_group", self._group_added)
        _follow(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", self._batch_loaded)
        _follow(torch.nn.utils, "clip_grad_norm_", self._clipped)
        _follow(torch, "compile", self._compiled)
        backward = torch.autograd.backward

        @functools.wraps(backward)
        def outermost_backward(tensors: Any, *args: Any, **kwargs: Any) -> Any:
            if self._is_in_backward:  # Reentrant checkpointing.
                return backward(tensors, *args, **kwargs)
            self._note_losses(tensors)
            self._is_in_backward = True
            try:
                return backward(tensors, *args, **kwargs)
            finally:
                self._is_in_backward = False
                self._await_inputs()

        torch.autograd.backward = _uncompiled(outermost_backward)
        self._await_inputs()

    @contextlib.contextmanager
    def _own_work(self) -> Iterator[None]:
        """Keep our work out of the job's time and calls. A fault in it must not end the job."""
        began = time.perf_counter()
        with self._calls.paused(), torch.no_grad():
            try:
                yield
            except Exception:
                self._exchange.send("fault", trace=traceback.format_exc())
        self._own_seconds += time.perf_counter() - began

    def _group_added(self, _: None, optimizer: Any, *args: Any, **kwargs: Any) -> None:
        if not self._step:
            self._nudge(optimizer.param_groups[-1]["params"])

    def _nudge(self, parameters: list[Any]) -> None:
        if size := self._exchange.settings["nudge"]:
            with self._own_work():
                for parameter in parameters:
                    self._nudged += 1
                    if not torch.nn.parameter.is_lazy(parameter):
                        nudge(parameter, size, self._nudged)

    def _compiled(self, *args: Any, **kwargs: Any) -> None:
        # A hook on all modules would change what is compiled.
        self._is_compiled = True
        self._ignore_inputs()

    def _await_inputs(self) -> None:
        if self._inputs_hook is None and self._is_recording and not self._is_compiled:
            register = torch.nn.modules.module.register_module_forward_pre_hook
            self._inputs_hook = register(self._model_called)

    def _ignore_inputs(self) -> None:
        if self._inputs_hook:
            self._inputs_hook.remove()
            self._inputs_hook = None

    def _model_called(self, module: Any, inputs: tuple[Any, ...]) -> None:
        """Sketch the inputs of the first model in each forward pass, for jobs with no loader."""
        if torch.is_grad_enabled() and next(module.parameters(), None) is not None:
            self._ignore_inputs()
            self._note_data(self._update.inputs, inputs)

    def _batch_loaded(self, batch: Any, *args: Any) -> None:
        self._note_data(self._update.batches, batch)

    def _note_data(self, sketches: dict[str, Any], data: Any) -> None:
        # Which step another thread's batch falls into is chance.
        if self._is_recording and threading.current_thread() is threading.main_thread():
            with self._own_work():
                for _, (name, tensor) in zip(range(_MAX_TENSORS), _tensors_in(data, "")):
                    sketches[name] = add(sketches.get(name), sketch(tensor))

    def _note_losses(self, tensors: Any) -> None:
        if self._is_recording:
            with self._own_work():
                for loss in tensors if isinstance(tensors, (list, tuple)) else [tensors]:
                    is_number = torch.is_tensor(loss) and loss.numel() == 1
                    if is_number and len(self._update.losses) < _MAX_LOSSES:
                        self._update.losses.append(local_part(loss).real.double().sum())
                        self._is_16_bit |= not self._step and has_16_bit_steps(loss)

    def _clipped(self, norm: Any, *args: Any, **kwargs: Any) -> None:
        # Older releases return the norm of sharded gradients with its sum still to be made.
        is_whole = all(each.is_replicate() for each in getattr(norm, "placements", ()))
        if is_whole and self._is_recording and len(self._update.norms) < _MAX_LOSSES:
            with self._own_work():
                self._update.norms.append(local_part(norm).double().sum())

    def _before_update(self, optimizer: Any, args: Any, kwargs: Any) -> Any:
        parameters = [each for group in optimizer.param_groups for each in group["params"]]
        if not parameters or not _is_training_update():
            return None
        key = id(parameters[0])
        if not self._step or key in self._stepped:
            self._begin_step()
        self._stepped.add(key)
        if not self._is_recording:
            return None
        with self._own_work():
            if key not in self._optimizers:
                self._optimizers[key] = _Optimizer(len(self._optimizers))
            known = self._optimizers[key]
            if len(known.parameters) != len(parameters):
                self._models = self._models or Models()
                known.describe(parameters, self._models, self._exchange)
            known.parameters = parameters
            self._is_16_bit |= any(is_16_bit(each.dtype) for each in parameters)
            self._update.optimizer = known
            self._update.rates = [
                float(g["lr"]) for g in optimizer.param_groups if g.get("lr") is not None
            ]
        closure = kwargs.get("closure", args[1] if len(args) > 1 else None)
        if not callable(closure):
            self._note_gradients()
            return None

        @functools.wraps(closure)
        def noting_gradients(*args: Any, **kwargs: Any) -> Any:
            loss = closure(*args, **kwargs)
            self._note_gradients()
            return loss

        if "closure" in kwargs:
            return args, {**kwargs, "closure": noting_gradients}
        return (args[0], noting_gradients, *args[2:]), kwargs

    def _begin_step(self) -> None:
        if _uses_gpu():
            torch.cuda.synchronize()
        now = time.perf_counter()
        seconds = now - self._step_began - self._own_seconds
        is_timed = self._step > WARM_UP_STEPS and self._step < self._exchange.settings["steps"]
        self._stop.before_step(self._step + 1)
        self._step += 1
        self._stepped.clear()
        with self._own_work():
            if self._step == 1:
                self._on_first_step()
                self._exchange.send("rank", rank=seeds.current_rank(), born=self._exchange.born)
                self._calls.report_surroundings()
            self._exchange.send(
                "step",
                is_compared=self._is_recording,
                seconds=seconds if is_timed else None,
                host_memory=linux.memory_bytes()[1],
                device_memory=torch.cuda.max_memory_allocated() if _uses_gpu() else None,
            )
        if self._step >= self._exchange.settings["steps"]:
            self._calls.resume()  # For what the job does last, such as saving.
        elif self._step > WARM_UP_STEPS:
            self._calls.pause()
        self._step_began, self._own_seconds = time.perf_counter(), 0

    def _note_gradients(self) -> None:
        update = self._update
        if update.optimizer and update.gradients is None:
            with self._own_work():
                parameters = update.optimizer.parameters
                update.gradients = update.optimizer.sketches([each.grad for each in parameters])
                if self._step == 1:
                    update.first_weights = update.optimizer.sketches(parameters)

    def _after_update(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        update = self._update
        if update.optimizer is None or not _is_training_update():
            return
        self._update = _Update()
        if _uses_gpu():
            torch.cuda.synchronize()  # Or the job's own work would count as ours.
        with self._own_work():
            known = update.optimizer
            buffers = {name: module._buffers.get(key) for name, module, key in known.buffers}
            self._exchange.send(
                "update",
                step=self._step,
                optimizer=known.number,
                is_16_bit=self._is_16_bit,
                batches=_listed(update.batches),
                inputs=_listed(update.inputs),
                rates=update.rates,
                losses=[float(each) for each in update.losses],
                norms=[float(each) for each in update.norms],
                gradients=_listed(update.gradients or {}),
                first_weights=_listed(update.first_weights),
                weights=_listed(known.sketches(known.parameters)),
                buffers=_listed({n: sketch(b) for n, b in buffers.items() if b is not None}),
            )
        if self._step == 1:
            # Again, since zeros do not move, and weights may be loaded after the optimizer is made.
            self._nudge(update.optimizer.parameters)


class _Optimizer:
    def __init__(self, number: int) -> None:
        self.number = number
        self.parameters: list[Any] = []
        self.buffers: list[tuple[str, Any, str]] = []
        self._share = 1

    def describe(self, parameters: list[Any], models: Models, exchange: Exchange) -> None:
        names, self.buffers = models.describe(parameters)
        self._share = math.ceil(len(parameters) / _MAX_SKETCHES)
        more = f" or the {self._share - 1} after it" if self._share > 1 else ""
        shown = [name + more for name in names[:: self._share]]
        exchange.send("optimizer", optimizer=self.number, names=shown)

    def sketches(self, tensors: list[Any]) -> dict[str, Any]:
        """Return sketches by the place of their parameter, since releases may name it otherwise."""
        found: dict[str, Any] = {}
        for index, tensor in enumerate(tensors):
            if tensor is not None and not torch.nn.parameter.is_lazy(tensor):
                place = str(index // self._share)
                found[place] = add(found.get(place), sketch(tensor))
        return found


class _Update:
    """What has been seen since the last update."""

    def __init__(self) -> None:
        self.optimizer: _Optimizer | None = None
        self.batches: dict[str, Any] = {}
        self.inputs: dict[str, Any] = {}
        self.rates: list[float] = []
        self.losses: list[Any] = []
        self.norms: list[Any] = []  # Of the gradients, before they were clipped.
        self.gradients: dict[str, Any] | None = None
        self.first_weights: dict[str, Any] = {}


def _uncompiled(function: Any) -> Any:
    """Keep torch.compile out of a function. Before 2.1 that cannot be done without importing it."""
    plain = functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))
    return getattr(torch, "_disable_dynamo", lambda each: each)(plain)  # It refuses a method.


def _follow(owner: Any, name: str, then: Callable[..., None]) -> None:
    """Have each call of a function go on to `then`, with its result and its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        if not _is_being_compiled():
            then(result, *args, **kwargs)
        return result

    setattr(owner, name, wrapper)


def _is_being_compiled() -> bool:
    is_public = hasattr(getattr(torch, "compiler", None), "is_compiling")  # From 2.3.
    return bool((torch.compiler if is_public else torch._utils).is_compiling())


def _is_training_update() -> bool:
    """Tell an update from one within another optimizer's, and from one that only creates state."""
    code = [frame.f_code for frame, _ in traceback.walk_stack(sys._getframe())]
    in_optimizer = os.path.join("torch", "optim", "optimizer.py")
    depth = sum(
        each.co_name == "wrapper" and each.co_filename.endswith(in_optimizer) for each in code
    )
    return depth <= 1 and not any(
        part in each.co_filename for each in code for part in _STATE_DICT_CODE
    )


def _tensors_in(data: Any, name: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if torch.is_tensor(data):
        if not data.requires_grad and not data.is_meta and not data.is_nested:
            yield name, data
    elif isinstance(data, (Mapping, list, tuple)) and depth < 4:
        entries = data.items() if isinstance(data, Mapping) else enumerate(data)
        for _, (key, value) in zip(range(4 * _MAX_TENSORS), entries):
            yield from _tensors_in(value, f"{name}[{key!r}]", depth + 1)


def _listed(sketches: dict[str, Any]) -> dict[str, list[float]]:
    return {name: each.tolist() for name, each in sketches.items()}


def _uses_gpu() -> bool:
    return bool(torch.cuda.is_initialized())
