"""A job's training steps: the data, rates, losses, gradients and weights of each update."""

from __future__ import annotations

import functools
import os
import sys
import threading
import time
import traceback
import weakref
from typing import Any, Callable

import torch

from .. import linux
from .detail import is_recorded, most_sketches
from .devices import Devices
from .exchange import Exchange
from .hooks import OwnWork, follow, is_being_captured, uncompiled
from .layers import Layers
from .models import Models
from .nudging import Nudger
from .optimizers import Optimizer
from .precision import Precision
from .sketch import add, listed, local_part, sketch, tensors_in
from .stopping import Stop

WARM_UP_STEPS = 2  # These are not timed.
_MAX_LOSSES = 1024  # Of an update.
# These step an optimizer only to create its state.
_STATE_DICT_CODE = ("/torch/distributed/checkpoint/", "/torch/distributed/fsdp/_optim_utils")
_DEEPSPEEDS_DUMMY_STEP = "initialize_optimizer_states"


class _Data(threading.local):
    """What a thread has loaded since its last update. Only one that trains has that in order."""

    def __init__(self) -> None:
        self.batches: dict[str, Any] = {}
        self.inputs: dict[str, Any] = {}
        self.awaits_inputs = True


class _Update:
    """What has been seen since the last update."""

    def __init__(self) -> None:
        self.optimizer: Optimizer | None = None
        self.rates: list[float] = []
        self.inner_rates: list[float] = []  # Of the optimizers that this one calls.
        self.losses: list[Any] = []
        self.norms: list[Any] = []  # Of the gradients, before they were clipped.
        self.first_weights: dict[str, Any] = {}


class Steps:
    """An update is one call of an optimizer. A step ends when an optimizer is called again."""

    def __init__(self, exchange: Exchange, on_first_step: Callable[[], None]) -> None:
        self._exchange, self._on_first_step = exchange, on_first_step
        self.own_work = OwnWork(exchange)
        self.stop = Stop(exchange)
        self.devices = Devices(exchange)
        self.precision = Precision(exchange)
        self.nudger = Nudger(exchange.settings["nudge"])
        self.step = 0
        self.has_optimizer = False
        self.thread: threading.Thread | None = None  # The one that trains.
        self._stepped: set[int] = set()  # The optimizers that were called in this step.
        self._optimizers: dict[int, Optimizer] = {}  # By the id of their first parameter.
        self._models: Models | None = None
        self._data, self._update = _Data(), _Update()
        self._captured: list[Any] = []  # The optimizers in the CUDA graph that is being recorded.
        self._graphs: Any = weakref.WeakKeyDictionary()
        self._step_began = 0.0
        self.layers = Layers(self.own_work)

    def install(self) -> None:
        optimizer = sys.modules["torch.optim.optimizer"]
        optimizer.register_optimizer_step_pre_hook(uncompiled(self._optimizer_called))
        optimizer.register_optimizer_step_post_hook(uncompiled(self._optimizer_returned))
        follow(optimizer.Optimizer, "add_param_group", self._group_added)
        follow(torch.utils.data.dataloader._BaseDataLoaderIter, "__next__", self._batch_loaded)
        follow(torch.nn.utils, "clip_grad_norm_", self._clipped)
        self._follow_cuda_graphs()
        self.devices.install()
        self.precision.install()

    def _records(self, step: int) -> bool:
        return step <= self._exchange.settings["steps"] and is_recorded(step)

    @property
    def is_past_its_length(self) -> bool:
        """Tell whether it is going on only until it saves, which not every run does."""
        return bool(self.step > self._exchange.settings["steps"])

    @property
    def _may_need_it(self) -> bool:
        """Tell whether the next update may be recorded. It is in this step or in the next."""
        return (self._records(self.step) or self._records(self.step + 1)) and (
            not is_being_captured()
        )

    def _group_added(self, _: None, optimizer: Any, *args: Any, **kwargs: Any) -> None:
        self.has_optimizer = True
        if not self.step:
            with self.own_work():
                self.nudger.nudge(optimizer.param_groups[-1]["params"])

    def _batch_loaded(self, batch: Any, *args: Any) -> None:
        self._note_data(self._data.batches, batch)

    def note_inputs(self, inputs: Any) -> None:
        """Sketch the inputs of the first model in each forward pass, for jobs with no loader."""
        if self._data.awaits_inputs and torch.is_grad_enabled():
            self._data.awaits_inputs = False
            self._note_data(self._data.inputs, inputs)

    def _note_data(self, sketches: dict[str, Any], data: Any) -> None:
        if self._may_need_it:
            with self.own_work():
                for name, tensor in tensors_in(data):
                    if not tensor.requires_grad:
                        sketches[name] = add(sketches.get(name), sketch(tensor))

    def note_losses(self, losses: list[Any]) -> None:
        self._data.awaits_inputs = True
        if self._may_need_it and len(self._update.losses) < _MAX_LOSSES:
            with self.own_work():
                self._update.losses += [local_part(each).real.double().sum() for each in losses]

    def _clipped(self, norm: Any, *args: Any, **kwargs: Any) -> None:
        # Older releases return the norm of sharded gradients with its sum still to be made.
        is_whole = all(each.is_replicate() for each in getattr(norm, "placements", ()))
        if is_whole and self._may_need_it and len(self._update.norms) < _MAX_LOSSES:
            with self.own_work():
                self._update.norms.append(local_part(norm).double().sum())

    def _optimizer_called(self, optimizer: Any, args: Any, kwargs: Any) -> Any:
        depth = _depth_of_update()
        if depth and is_being_captured():
            self._captured += [optimizer] if depth == 1 else []
            return None
        if depth > 1 and self._update.optimizer:
            with self.own_work():
                self._update.inner_rates += _rates_of(optimizer)
        if depth != 1 or not self._before_update(optimizer):
            return None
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

    def _optimizer_returned(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        if self._update.optimizer and _depth_of_update() == 1:
            self._after_update()

    def _follow_cuda_graphs(self) -> None:
        """Take each replay of a graph that holds an optimizer's call for that call."""
        replay = torch.cuda.CUDAGraph.replay

        def captured(_: None, graph: Any, *args: Any, **kwargs: Any) -> None:
            self._graphs[graph], self._captured = self._captured[:1], []

        @functools.wraps(replay)
        def replaying(graph: Any) -> None:
            is_update = any(map(self._before_update, self._graphs.get(graph, ())))
            replay(graph)
            if is_update:
                self._note_gradients()  # A graph leaves them in place.
                self._after_update()

        follow(torch.cuda.CUDAGraph, "capture_end", captured)
        torch.cuda.CUDAGraph.replay = uncompiled(replaying)

    def _before_update(self, optimizer: Any) -> bool:
        """Count an update, and tell whether it is recorded."""
        tensors = [each for group in optimizer.param_groups for each in group["params"]]
        if not tensors:
            return False
        key = id(tensors[0])
        if key not in self._optimizers:
            with self.own_work():
                self.devices.note(tensors)
        if not self.step or key in self._stepped:
            self._begin_step()
        self._stepped.add(key)
        known = self._optimizers.setdefault(key, Optimizer(len(self._optimizers)))
        if not self._records(self.step):
            self._data, self._update = _Data(), _Update()
            return False
        with self.own_work():
            if len(known.tensors) != len(tensors):
                self._models = self._models or Models()
                most = most_sketches(self.devices.rank, self.devices.world_size)
                names = known.describe(tensors, self._models, most)
                self._exchange.send("optimizer", optimizer=known.number, names=names)
                self.precision.look_at(tensors, in_training=True)
            known.tensors = tensors
            known.begin_update()
            self._update.optimizer, self._update.rates = known, _rates_of(optimizer)
        return True

    def _begin_step(self) -> None:
        seconds = time.perf_counter() - self._step_began - self.own_work.seconds
        is_timed = WARM_UP_STEPS < self.step < self._exchange.settings["steps"]
        self.stop.before_step(self.step + 1)
        self.step += 1
        self._stepped.clear()
        with self.own_work():
            if self.step == 1:
                self.thread, self.precision.has_stepped = threading.current_thread(), True
                self._on_first_step()
                self._exchange.send("rank", rank=self.devices.rank, born=self._exchange.born)
            is_measured = self._records(self.step)
            self._exchange.send(
                "step",
                seconds=seconds if is_timed else None,
                host_memory=linux.memory_bytes()[1] if is_measured else None,
                device_memory=self.devices.peak_memory() if is_measured else None,
            )
        self._step_began, self.own_work.seconds = time.perf_counter(), 0

    def _note_gradients(self) -> None:
        update = self._update
        if update.optimizer:
            with self.own_work():
                update.optimizer.note_gradients()
                if self.step == 1 and not update.first_weights:
                    update.first_weights = update.optimizer.weights()

    def _after_update(self) -> None:
        data, update = self._data, self._update
        self._data, self._update = _Data(), _Update()
        if update.optimizer is None:
            return
        self.devices.synchronize()  # Or the job's own work would count as ours.
        with self.own_work():
            self._exchange.send(
                "update",
                step=self.step,
                optimizer=update.optimizer.number,
                batches=listed(data.batches),
                inputs=listed(data.inputs),
                rates=update.rates or update.inner_rates,
                losses=[float(each) for each in update.losses],
                norms=[float(each) for each in update.norms],
                first_weights=update.first_weights,
                **self.layers.taken(),
                **update.optimizer.end_update(),
            )
            if self.step == 1:  # Again, since zeros do not move.
                self.nudger.nudge(update.optimizer.tensors, seed=1)

    def report_last_weights(self) -> None:
        """Send what the steps after the last recorded one have left."""
        if not is_recorded(self.step) and not self.is_past_its_length:
            for each in self._optimizers.values():
                weights = each.weights()
                self._exchange.send(
                    "update", step=self.step, optimizer=each.number, weights=weights
                )


def _rates_of(optimizer: Any) -> list[float]:
    return [float(each["lr"]) for each in optimizer.param_groups if each.get("lr") is not None]


def _depth_of_update() -> int:
    """Return 1 in an update, more in one within another, and 0 in one that only creates state."""
    code = [frame.f_code for frame, _ in traceback.walk_stack(sys._getframe())]
    for each in code:
        is_in_state_dict = any(part in each.co_filename for part in _STATE_DICT_CODE)
        if is_in_state_dict or each.co_name == _DEEPSPEEDS_DUMMY_STEP:
            return 0
    in_optimizer = os.path.join("torch", "optim", "optimizer.py")
    wrappers = [c for c in code if c.co_name == "wrapper" and c.co_filename.endswith(in_optimizer)]
    return max(len(wrappers), 1)
