"""Cases for each of torch's optimizers and schedulers, with one option changed at a time."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Iterator

import torch

from .running import Case
from .samples import Group, case_of
from .source import Source

_NUMBERS = ("weight_decay", "momentum", "dampening", "lr_decay")
_SCHEDULES = {
    "ConstantLR": "0.5, 3",
    "CosineAnnealingLR": "5, 0.01",
    "CosineAnnealingWarmRestarts": "2, 2",
    "CyclicLR": "0.01, 0.1, 2",
    "ExponentialLR": "0.5",
    "LambdaLR": "lambda step: 1 / (step + 1)",
    "LinearLR": "0.25, 1.0, 4",
    "MultiStepLR": "[2, 2, 5]",
    "MultiplicativeLR": "lambda step: 0.5",
    "OneCycleLR": "0.1, 20",
    "PolynomialLR": "5, 2.0",
    "StepLR": "2",
}


def groups() -> list[Group]:
    kinds = {name: each for name, each in vars(torch.optim).items() if isinstance(each, type)}
    names = [name for name in kinds if name not in ("Optimizer", "LBFGS", "SparseAdam")]
    return [
        *((name, functools.partial(_of_optimizer, name)) for name in names),
        *((name, functools.partial(_of_scheduler, name)) for name in _SCHEDULES),
    ]


def _of_optimizer(name: str) -> Iterator[Case]:
    changes: list[dict[str, Any]] = [{}]
    for key, parameter in inspect.signature(getattr(torch.optim, name)).parameters.items():
        if key in _NUMBERS:
            changes.append({key: 0.5})
        elif parameter.default is False or key in ("foreach", "fused"):
            changes.append({key: True, **({"momentum": 0.5} if key == "nesterov" else {})})
    for dtype in (torch.float32, torch.bfloat16):
        for options in changes:
            write = functools.partial(_three_steps, name, options, dtype)
            yield from case_of(f"torch.optim.{name}.step", write)


def _three_steps(name: str, options: dict[str, Any], dtype: Any, source: Source) -> str:
    weights, gradients = (source.of(torch.randn(shape).to(dtype)) for shape in ((4, 5), (3, 4, 5)))
    given = source.arguments((), {"lr": 0.1, **options})
    lines = [
        f"weights = {weights}.clone()",
        f"optimizer = torch.optim.{name}([weights], {given})",
        f"for gradient in {gradients}:",
        "    weights.grad = gradient.clone()",
        "    optimizer.step()",
        f"result = weights - {weights}",
    ]
    return "\n".join(lines)


def _of_scheduler(name: str) -> Iterator[Case]:
    call = f"torch.optim.lr_scheduler.{name}"
    for rate, resumed in (("0.1", ""), ("torch.tensor(0.1)", ""), ("0.1", ", last_epoch=2")):
        lines = [
            f"group = {{'params': [torch.zeros(1)], 'initial_lr': {rate}}}",
            f"optimizer = torch.optim.SGD([group], lr={rate}, momentum=0.9)",
            f"scheduler = {call}(optimizer, {_SCHEDULES[name]}{resumed})",
            "rates = []",
            "for _ in range(12):",
            "    rates.append(float(optimizer.param_groups[0]['lr']))",
            "    optimizer.step()",
            "    scheduler.step()",
            "result = torch.tensor(rates)",
        ]
        yield {"call": call, "code": "\n".join(lines), "tensors": {}}
