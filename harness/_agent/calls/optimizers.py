"""The steps of torch's optimizers and schedulers as cases. A team's own show by their calls."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import sys
import weakref
from typing import Any, Iterator

import torch

from .recording import TIMES_KEPT, Recording
from .source import Source

_GROUPS_KEPT = 4
_MOST_STEPS = 1024  # Of a scheduler.
_RATES = "[float(group['lr']) for group in optimizer.param_groups]"


def follow(recording: Recording) -> None:
    steps, hooks = _Steps(recording), sys.modules["torch.optim.optimizer"]
    hooks.register_optimizer_step_pre_hook(steps.before)
    hooks.register_optimizer_step_post_hook(steps.after)
    _Schedules(recording).install()


def _local(value: Any) -> Any:
    """Return a copy of a tensor, or of this rank's shard, and any other value as it is."""
    if not isinstance(value, torch.Tensor):
        return value
    return getattr(value, "_local_tensor", value).detach().clone()


class _Steps:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._times: Any = weakref.WeakKeyDictionary()
        self._before: dict[int, list[Any]] = {}  # By the optimizer's id.

    def before(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        with contextlib.suppress(Exception):
            time = self._times[optimizer] = self._times.get(optimizer, 0) + 1
            is_captured = torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
            if time in TIMES_KEPT and _class_of(optimizer) and not is_captured:
                self._before[id(optimizer)] = [
                    (group, each, _local(each), {k: _local(v) for k, v in state.items()})
                    for group, each in _chosen(optimizer)
                    for state in [optimizer.state.get(each, {})]
                ]

    def after(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        """Keep the step. Only now are the gradients there, if a closure computes them."""
        for group, parameter, weights, state in self._before.pop(id(optimizer), ()):
            if parameter.grad is not None:
                kind, options = _class_of(optimizer), _options_of(optimizer, group)
                write = functools.partial(_step, kind, options, weights, parameter.grad, state)
                key = weights.dtype, weights.ndim, [v for k, v in options.items() if k != "lr"]
                name = f"torch.optim.{kind.__name__}.step"
                self._recording.keep(name, key, self._times[optimizer], write)


def _class_of(optimizer: Any) -> Any:
    """Return the class of torch's whose `step` an optimizer has, if that takes no closure."""
    step = inspect.unwrap(type(optimizer).step)
    if not step.__module__.startswith("torch.optim.") or isinstance(optimizer, torch.optim.LBFGS):
        return None
    return next(c for c in type(optimizer).__mro__ if c.__module__.startswith("torch.optim."))


def _chosen(optimizer: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the smallest vector and the smallest matrix of each of the first groups."""
    for group in optimizer.param_groups[:_GROUPS_KEPT]:
        trained = [each for each in group["params"] if each.requires_grad and each.numel()]
        for is_matrix in (False, True):
            alike = [each for each in trained if (each.ndim > 1) == is_matrix]
            if alike:
                yield group, min(alike, key=lambda each: (each.grad is None, each.numel()))


def _options_of(optimizer: Any, group: Any) -> dict[str, Any]:
    parameters = inspect.signature(_class_of(optimizer).__init__).parameters
    return {
        key: value
        for key, value in group.items()
        if key in parameters
        and key != "params"
        and not ((value is None or value is False) and value is parameters[key].default)
    }


def _step(kind: Any, options: Any, weights: Any, gradient: Any, state: Any, source: Source) -> str:
    name = source.of(weights)
    lines = [
        f"weights = {name}.clone()",
        f"weights.grad = {source.of(_local(gradient))}",
        f"optimizer = torch.optim.{kind.__name__}([weights], {source.arguments((), options)})",
        *([f"optimizer.state[weights] = {source.of(state)}"] if state else []),
        "optimizer.step()",
        f"result = {{'update': weights - {name}, **optimizer.state[weights]}}",
    ]
    return "\n".join(lines)


class _Schedules:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._depth, self._functions = 0, itertools.count(1)
        self._lines: Any = weakref.WeakKeyDictionary()  # That build an optimizer's schedulers.
        self._known: Any = weakref.WeakKeyDictionary()  # By scheduler: its variable and places.
        self._steps: Any = weakref.WeakKeyDictionary()  # By scheduler: each step's arguments.

    def install(self) -> None:
        module = torch.optim.lr_scheduler
        for kind in {each for each in vars(module).values() if self._is_torchs(each)}:
            for name, note in (("__init__", self._built), ("step", self._stepped)):
                if name in vars(kind):
                    setattr(kind, name, self._following(vars(kind)[name], note))

    @staticmethod
    def _is_torchs(kind: Any) -> bool:
        return isinstance(kind, type) and kind.__module__ == "torch.optim.lr_scheduler"

    def _following(self, method: Any, note: Any) -> Any:
        @functools.wraps(method)
        def following(scheduler: Any, *args: Any, **kwargs: Any) -> Any:
            if not self._depth and self._is_torchs(type(scheduler)):
                with contextlib.suppress(Exception):  # Such as an argument that is no plain value.
                    note(scheduler, args, kwargs)
            self._depth += 1
            try:
                return method(scheduler, *args, **kwargs)
            finally:
                self._depth -= 1

        return following

    def _built(self, scheduler: Any, args: Any, kwargs: Any) -> None:
        given = [*args, *kwargs.values()]
        inner = (e for value in given for e in (value if isinstance(value, list) else [value]))
        optimizer = next(getattr(e, "optimizer", e) for e in inner if e is not None)
        if optimizer not in self._lines:
            self._lines[optimizer] = _stand_in_for(optimizer)
        lines, name = self._lines[optimizer], f"torch.optim.lr_scheduler.{type(scheduler).__name__}"
        variable = f"scheduler_{len(lines)}" if lines[1:] else "scheduler"
        words = [*map(self._source, args), *(f"{k}={self._source(v)}" for k, v in kwargs.items())]
        lines.append(f"{variable} = {name}({', '.join(words)})")
        self._known[scheduler] = variable, name, lines, self._recording.places()
        self._steps[scheduler] = []
        self._keep(scheduler)

    def _source(self, value: Any) -> str:
        if hasattr(value, "param_groups"):
            return "optimizer"
        if isinstance(value, list):
            return f"[{', '.join(map(self._source, value))}]"
        if hasattr(value, "last_epoch") or hasattr(value, "_schedulers"):
            return str(self._known[value][0])
        if callable(value):
            # Any function does for one of the team's, since it computes the same on both sides.
            return f"lambda step: 1 / (step + {next(self._functions)})"
        return Source().of(value.item() if isinstance(value, torch.Tensor) else value)

    def _stepped(self, scheduler: Any, args: Any, kwargs: Any) -> None:
        if len(steps := self._steps[scheduler]) < _MOST_STEPS:
            given = [each for each in (*args, *kwargs.values()) if each is not None]
            steps.append(self._source(given[0]) if given else "")
            if len(steps) in TIMES_KEPT:
                self._keep(scheduler)

    def _keep(self, scheduler: Any) -> None:
        """Keep the rates of a scheduler's steps so far."""
        (variable, name, lines, places), steps = self._known[scheduler], self._steps[scheduler]
        has_values = bool(steps) and all(steps)
        loop = f"value in [{', '.join(steps)}]" if has_values else f"_ in range({len(steps)})"
        code = [
            *lines,
            f"rates = [{_RATES}]",
            f"for {loop}:",
            "    optimizer.step()",
            f"    {variable}.step({'value' if has_values else ''})",
            f"    rates.append({_RATES})",
            "result = torch.tensor(rates, dtype=torch.float64)",
        ]
        more = {**places, "holds_data": has_values}  # Such as the losses.
        text = "\n".join(code)
        self._recording.keep(name, text, max(len(steps), 1), lambda _: text, more)


def _stand_in_for(optimizer: Any) -> list[str]:
    """Return the lines that make an optimizer with the same rates. Groups may share its default."""
    default = optimizer.defaults.get("lr", 1.0)

    def rate(value: Any) -> str:
        return f"torch.tensor({float(value)})" if torch.is_tensor(value) else repr(float(value))

    groups = [
        "".join(
            f", {key!r}: {rate(group[key])}"
            for key in ("lr", "initial_lr")
            if key in group and (key, id(group[key])) != ("lr", id(default))
        )
        for group in optimizer.param_groups
    ]
    listed = ", ".join(f"{{'params': [torch.zeros(1)]{each}}}" for each in groups)
    return [f"optimizer = torch.optim.SGD([{listed}], lr={rate(default or 0)}, momentum=0.9)"]
