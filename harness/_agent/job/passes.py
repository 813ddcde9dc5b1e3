"""A job's forward and backward passes, in training and out of it."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
import traceback
import weakref
from typing import Any

import torch

from .detail import is_detailed
from .exchange import Exchange
from .hooks import follow, is_being_captured, uncompiled
from .model_calls import ModelCalls, is_jobs_own_call
from .models import Models, parameters_of
from .outputs import Outputs, name_of
from .precision import nodes_of
from .sketch import has_elements, tensors_in
from .steps import Steps

_LOSS = "the loss"
_POOLS = ("/concurrent/futures/", "/multiprocessing/pool.py")


class Passes:
    """Gives the steps their inputs and losses. What belongs to no step is an output."""

    def __init__(self, exchange: Exchange, steps: Steps) -> None:
        self._exchange, self._steps = exchange, steps
        self._outputs = Outputs(exchange)
        self._known: Any = weakref.WeakValueDictionary()  # The models so far, by their ids.
        self._is_followed: Any = weakref.WeakKeyDictionary()  # By thread.
        self._has_other_threads = self._is_a_fork_of_a_trainer = False
        self._model_calls = self._backward_passes = 0
        self._is_in_backward = False
        self._unscaled: dict[int, Any] = {}  # By the id of what a GradScaler has made of it.

    def install(self) -> None:
        ModelCalls(self._model_called, self._model_returned, self._layer_returned).install()
        # Before 2.3 only CUDA has one.
        scaler = getattr(torch.amp, "GradScaler", torch.cuda.amp.GradScaler)
        follow(scaler, "scale", self._scaled)
        os.register_at_fork(after_in_child=self._forked)
        backward = torch.autograd.backward

        @functools.wraps(backward)
        def outermost_backward(tensors: Any, *args: Any, **kwargs: Any) -> Any:
            if self._is_in_backward or is_being_captured():  # As in reentrant checkpointing.
                return backward(tensors, *args, **kwargs)
            leaves = self._before_backward(tensors)
            self._is_in_backward = True
            try:
                return backward(tensors, *args, **kwargs)
            finally:
                self._is_in_backward = False
                with self._steps.own_work():
                    self._steps.nudger.nudge(leaves)

        torch.autograd.backward = uncompiled(outermost_backward)

    def end(self) -> None:
        """Send what is left. Call it when the process has done its work."""
        if self._is_a_fork_of_a_trainer or torch.utils.data.get_worker_info():
            return
        # A job that failed may have lost its GPU.
        with self._steps.own_work(), contextlib.suppress(RuntimeError):
            self._outputs.send_the_rest()
            self._steps.report_last_weights()
            self._steps.devices.search()

    def _forked(self) -> None:
        self._is_a_fork_of_a_trainer = bool(self._steps.step)
        self._is_followed.clear()
        self._model_calls = self._backward_passes = 0

    def _scaled(self, result: Any, scaler: Any, outputs: Any) -> None:
        self._unscaled = {id(result): outputs.detach()} if torch.is_tensor(outputs) else {}

    def _layer_returned(self, module: Any, inputs: Any, output: Any, is_compiled: bool) -> None:
        steps = self._steps
        steps.precision.look_at([output])
        if is_compiled and not steps.step:
            steps.layers.await_compiled(module)
        if steps.layers.awaits(module) and torch.is_grad_enabled() and is_jobs_own_call():
            with steps.own_work():
                steps.layers.note(module, inputs, output)

    def _model_called(self, model: Any, inputs: Any) -> None:
        steps = self._steps
        if self._known.get(id(model)) is not model:
            with steps.own_work():
                self._meet(model)
        if not steps.has_optimizer and self._is_followed_thread(model):
            self._model_calls += 1
            steps.stop.before_call(self._model_calls)
        if isinstance(model, torch.nn.Module):
            steps.note_inputs(inputs)

    def _meet(self, model: Any) -> None:
        """Look at a model before its first call, when its weights have been loaded and cast."""
        steps = self._steps
        self._known[id(model)] = model
        is_module = isinstance(model, torch.nn.Module)
        parameters = parameters_of(model) if is_module else []
        steps.devices.note(parameters)
        steps.precision.look_at(parameters)
        is_first_pass = is_module and steps.has_optimizer and not steps.step
        if is_first_pass and is_detailed(steps.devices.rank, steps.devices.world_size):
            steps.layers.await_those_of(model)
        if steps.nudger.size and not steps.step:
            # Any model may be the one that a compiled function calls.
            for root in [] if is_module else Models().roots:
                parameters += parameters_of(root)
            steps.nudger.nudge(parameters)

    def _model_returned(self, model: Any, output: Any) -> None:
        is_training = torch.is_grad_enabled() and getattr(model, "training", True)
        if not (is_training and self._steps.has_optimizer) and self._is_followed_thread(model):
            self._note_output(name_of(model), output)

    def _note_output(self, name: str, output: Any) -> None:
        if self._steps.is_past_its_length:
            return
        with self._steps.own_work():
            tensors = [tensor for _, tensor in tensors_in(output)]
            self._steps.devices.note(tensors)
            self._steps.precision.look_at(tensors)
            self._outputs.note(name, output)

    def _is_followed_thread(self, model: Any) -> bool:
        """Tell whether this thread's calls are compared. Which of several gets one is chance."""
        thread = threading.current_thread()
        if thread not in self._is_followed:
            is_first = thread is threading.main_thread() or not any(self._is_followed.values())
            self._is_followed[thread] = is_first and not _is_in_a_pool()
        is_replica = getattr(model, "_is_replica", False)  # DataParallel returns them all.
        if not is_replica and (self._is_followed[thread] or thread is self._steps.thread):
            return True
        if not is_replica and not self._has_other_threads and not torch.is_grad_enabled():
            self._has_other_threads = True
            self._exchange.send("other threads")
        return False

    def _before_backward(self, tensors: Any) -> list[Any]:
        """Note the losses. Return what to nudge afterwards, if no optimizer has shown us that."""
        steps, leaves = self._steps, []
        given = list(tensors) if isinstance(tensors, (list, tuple)) else [tensors]
        given = [each for each in given if has_elements(each)]
        losses = [self._unscaled.pop(id(each), each) for each in given if each.numel() == 1]
        self._backward_passes += 1
        if not steps.has_optimizer and not self._model_calls:
            steps.stop.before_call(self._backward_passes)
        steps.note_losses(losses)
        if not steps.has_optimizer and losses:
            self._note_output(_LOSS, losses[0])
        if self._backward_passes == 1:
            with steps.own_work():
                nodes = [node for each in given for node in nodes_of(each)]
                for node in nodes:  # They show FSDP's mixed precision, and casts by hand.
                    steps.precision.look_at(getattr(node, "_input_metadata", ()), in_training=True)
                if not steps.has_optimizer and not self._model_calls:
                    leaves = [node.variable for node in nodes if hasattr(node, "variable")]
        return leaves


def _is_in_a_pool() -> bool:
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(pool in file for file in files for pool in _POOLS)
